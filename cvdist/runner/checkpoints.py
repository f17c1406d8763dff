"""When a run reviews its finished blocks, which may stop an experiment or add to it."""

import math
import time
from collections import Counter

from cvdist.runner.block import Block
from cvdist.runner.bundle import bundles_of, fits_key
from cvdist.runner.updating import Place, Review, Reviewer, place_of
from cvdist.runner.work import Work
from cvdist.store.backends import Writer

_REVIEW_SECONDS = 15
_SECONDS_AFTER_FAILURE = 1


class Checkpoints:
    """A review lists the ledger and may rewrite the manifest, so it waits until it is needed."""

    def __init__(self, work: Work, writer: Writer) -> None:
        self.reviewer = Reviewer(work, writer)
        self.unfinished = Counter[Place]()  # blocks
        self.redoing = Counter[Place]()  # blocks that replace finished results
        self.unseen: set[Place] = set()  # series with blocks that no review has seen
        self.has_failure = False  # whether one of those blocks had no success
        self.has_look = False  # whether one of those series has finished a look
        self.last_review = time.monotonic()
        self._count(work.blocks, 1)

    def note(self, block: Block, succeeded: bool) -> None:
        """Take note of a finished block."""
        self._count([block], -1)
        place = place_of(block.series)
        if not self.redoing[place]:
            self.unseen.add(place)
        self.has_failure |= not succeeded
        self.has_look |= block.series.is_running and not self.unfinished[place]

    def if_due(self, is_running_low: bool) -> Review:
        """Review if it is time. A finished look is judged before the workers run out of blocks."""
        patience = _SECONDS_AFTER_FAILURE if self.has_failure else _REVIEW_SECONDS
        is_late = time.monotonic() - self.last_review > patience
        if self.unseen and (is_late or (self.has_look and is_running_low)):
            return self._review(sorted(self.unseen))
        return Review()

    def of_all(self) -> Review:
        """Review every series, but for those where a block that was to be redone has been given up."""
        places = map(place_of, self.reviewer.work.series)
        return self._review([place for place in places if not self.redoing[place]])

    def _review(self, places: list[Place]) -> Review:
        review = self.reviewer.review(places)
        self._count(review.further, 1)
        self.unseen = set()
        self.has_failure = False
        self.has_look = False
        self.last_review = time.monotonic()
        return review

    def _count(self, blocks: list[Block], change: int) -> None:
        for block in blocks:
            self.unfinished[place_of(block.series)] += change
            if delays_look(block):
                self.redoing[place_of(block.series)] += change


def most_at_once(work: Work) -> int:
    """Count the tasks that there may be to share out. A last look is half of the cap."""
    last_looks = {}
    for name, experiment in work.experiments.items():
        for position, series in experiment.series.items():
            if series.stop and series.is_running:
                key = (name, fits_key(experiment.recipe, series.point, position))
                last_looks[key] = math.ceil(series.stop.cap / 2 / series.block_size)
    return max(len(bundles_of(work.blocks)), sum(last_looks.values()))


def delays_look(block: Block) -> bool:
    """Tell whether a block replaces finished results, by which `until` must not judge in the meantime."""
    return bool(block.series.is_running and block.previous and block.previous.is_due(block.series))
