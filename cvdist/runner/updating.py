"""The client's own writes to a store: the manifest, what is reused, merged sums, and the looks of `until`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from cvdist.errors import InputError
from cvdist.runner.block import Block
from cvdist.runner.failures import ExperimentStopped, has_only_failed, stop_if_repeating
from cvdist.runner.stopping import Target, after_look, outlook_of
from cvdist.runner.work import Work
from cvdist.runner.work.missing import blocks_of
from cvdist.runner.work.stored import Position
from cvdist.store.backends import Backend, Writer
from cvdist.store.lease import Alive, lease
from cvdist.store.ledger import Ledger, SeriesState, tidy
from cvdist.store.manifest import find_manifest, read_manifest, write_manifest
from cvdist.store.records import Manifest
from cvdist.store.series import Series, series_of

Place = tuple[str, Position]  # of a series: its experiment, and its position there


@dataclass
class Review:
    """What came of looking at finished blocks."""

    further: list[Block] = field(default_factory=list)  # that `until` now asks for
    stopped: dict[str, str] = field(default_factory=dict)  # why an experiment must not go on, by its name


def place_of(series: Series) -> Place:
    return series.experiment, series.position


def commit(work: Work, writer: Writer) -> Work:
    """Create, upgrade, extend or repair the store's metadata. Gives the work as it stands after that."""
    if find_manifest(writer.backend) != work.stored:
        raise InputError(f"another run changed {writer.backend} while this one was starting. Run it again.")
    manifest = write_manifest(writer, work.stored, work.manifest)
    return replace(work, stored=manifest, manifest=manifest)


def reuse_and_tidy(work: Work, backend: Backend, alive: Alive) -> Work:
    """Do all that takes no computing, and give what is left.

    That is copying from other stores and, where no block is missing, tidying up and judging `until`.
    """
    if not work.reuses and (work.blocks or work.is_tidy):
        return work
    with lease(backend, alive) as writer:
        work = commit(work, writer)
        left = [block for each in work.experiments.values() for block in each.reuse.left(each.blocks, writer)]
        if left:
            return work.with_blocks(left)
        reviewer = Reviewer(work, writer)
        review = reviewer.review()
    stopped = {name: ExperimentStopped(reason) for name, reason in review.stopped.items()}
    work = reviewer.work.with_blocks(review.further)
    going_on = {name: each for name, each in work.experiments.items() if name not in stopped}
    return replace(work, experiments=going_on, refusals=work.refusals | stopped)


class Reviewer:
    """Merges the sums of finished blocks, stops an experiment that is unsound, and holds series to `until`.

    Its `work` follows the store's manifest, as looks raise the replications of series.
    """

    def __init__(self, work: Work, writer: Writer) -> None:
        self.work = work
        self.writer = writer

    def review(self, places: Iterable[Place] | None = None) -> Review:
        """Look at what some series have finished, or all."""
        if places is None:
            if self.work.may_grow:  # another process may have made the earlier reviews
                self._follow(read_manifest(self.writer.backend))
            places = map(place_of, self.work.series)
        review = Review()
        pending = list(places)
        while pending:
            pending = self._look(pending, review)
        return review

    def _look(self, places: list[Place], review: Review) -> list[Place]:
        """Add to the review. Gives the series whose next look other stores have just filled."""
        finished = self._tidy(places, review)
        targets = {}
        for state in finished:
            level = self.work.manifest.experiments[state.series.experiment].settings.level
            outlook = outlook_of(self.writer.backend, state, level)
            targets[place_of(state.series)] = after_look(state.series, outlook)
        if targets:
            self._follow(write_manifest(self.writer, None, _with_targets(self.work.manifest, targets)))
        filled = []
        for state in finished:
            experiment = self.work.experiments[state.series.experiment]
            position = state.series.position
            grown = state._replace(series=experiment.series[position])
            blocks = blocks_of(grown, experiment.cases[position], experiment.canary, grown.missing)
            left = experiment.reuse.left(blocks, self.writer)
            review.further += left
            if blocks and not left:
                filled.append(place_of(state.series))
        return filled

    def _tidy(self, places: list[Place], review: Review) -> list[SeriesState]:
        """Merge some series' sums and check them. Gives those that are ready to be judged."""
        series = [self.work.experiments[name].series[position] for name, position in places]
        finished = []
        without_success = {name for name, _ in places}
        for state in tidy(self.writer, series):
            name = state.series.experiment
            try:
                stop_if_repeating(state)
            except ExperimentStopped as error:
                review.stopped.setdefault(name, str(error))
            if state.tally.succeeded.any():
                without_success.discard(name)
            if state.series.is_running and not state.missing:
                finished.append(state)
        for name in without_success:
            traceback = self._only_failure(name)
            if traceback:
                review.stopped[name] = f"{name} fails in every cell, so it was stopped.\n{traceback}"
        return [state for state in finished if state.series.experiment not in review.stopped]

    def _only_failure(self, name: str) -> str | None:
        """Give a traceback, if an experiment has had nothing but failures."""
        experiment = self.work.experiments[name]
        if experiment.canary:  # then each block has seen to it that its failures are the model's own
            return None
        ledger = Ledger(self.writer.backend)
        states = [ledger.read(each) for each in experiment.series.values()]
        return states[0].tally.failures[0].traceback if has_only_failed(states) else None

    def _follow(self, manifest: Manifest) -> None:
        experiments = dict(self.work.experiments)
        for name, experiment in experiments.items():
            if experiment.may_grow:
                latest = {each.position: each for each in series_of(name, manifest.experiments[name])}
                experiments[name] = replace(experiment, series={at: latest[at] for at in experiment.series})
        self.work = replace(self.work, stored=manifest, manifest=manifest, experiments=experiments)


def _with_targets(manifest: Manifest, targets: dict[Place, Target]) -> Manifest:
    layouts = dict(manifest.experiments)
    for name in {name for name, _ in targets}:
        records = []
        for record in layouts[name].series:
            target = targets.get((name, record.position))
            records.append(record.model_copy(update=target._asdict()) if target else record)
        layouts[name] = layouts[name].model_copy(update={"series": records})
    return manifest.model_copy(update={"experiments": layouts})
