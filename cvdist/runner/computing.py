"""Computing what the blocks of a bundle lack. Nothing here reads or writes a store."""

import hashlib
import itertools
import traceback
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from cvdist.errors import InputError, RunError
from cvdist.runner.block import Block, BlockResult
from cvdist.runner.bundle import Bundle
from cvdist.runner.cases import simulated
from cvdist.runner.failures import BlockFailed, ExperimentStopped, stop_if_broken
from cvdist.simulation.failures import NON_FINITE
from cvdist.simulation.outputs import Outcomes
from cvdist.simulation.simulate import Result
from cvdist.store.tally import FAILURES_KEPT, Failure, accumulate

_FINGERPRINTED = 32  # replications
_TRACEBACK_CHARACTERS = 8000


def compute(bundle: Bundle) -> list[BlockResult]:
    """Compute each block's result. An error here says nothing of the store, or of other bundles."""
    try:
        results = [BlockResult.empty(block) for block in bundle.blocks]
        for stretch in _stretches(bundle):
            _compute_stretch(bundle, stretch, results)
        return results
    except (ExperimentStopped, MemoryError):
        raise
    except (InputError, RunError) as error:
        raise BlockFailed(str(error)) from None
    except (Exception, SystemExit):
        raise BlockFailed(traceback.format_exc()) from None


def _stretches(bundle: Bundle) -> Iterator[range]:
    """Cut the replications wherever a splitting of some block begins or ceases to lack them."""
    cuts = {len(block.replications) for block in bundle.blocks}
    cuts |= {block.held.get(key, 0) for block in bundle.blocks for key in block.computed_keys}
    for start, stop in itertools.pairwise(sorted(cuts)):
        yield bundle.replications[start:stop]


def _compute_stretch(bundle: Bundle, stretch: range, results: list[BlockResult]) -> None:
    """Fit once for all the splittings that lack a stretch, and score only the metrics that lack it."""
    lacking = [block.lacking(stretch.start) for block in bundle.blocks]
    keys = frozenset().union(*lacking)
    splittings = [each for each in bundle.blocks[0].case.batch.splittings if each.key in keys]
    order = [each.key for each in splittings]
    collectors = [
        _Collector(block, result, order, own)
        for block, result, own in zip(bundle.blocks, results, lacking, strict=True)
        if own
    ]
    if not collectors:
        return
    first = collectors[0].block
    siblings = tuple(each.block.case.point for each in collectors[1:])
    case = replace(first.case, siblings=siblings).at(stretch).only(*splittings)
    has_succeeded = False
    last_has_succeeded = True
    for found in simulated(case, first.series.seconds):
        collectors[0].result.tally.warn(found.warnings)  # once, since they come from the fits
        for collector, result in zip(collectors, found.results, strict=True):
            collector.add(result, found.replications)
        has_succeeded = has_succeeded or bool(found.succeeded.any())
        last_has_succeeded = bool(found.succeeded[:, -1].any())
    for collector in collectors:
        collector.finish()
    if not last_has_succeeded:
        cause = collectors[0].result.tally.failures[-1].traceback
        stop_if_broken(first.canary, None if has_succeeded else case, cause)


class _Collector:
    """Adds one metric's values to its block's result. Of the `computed` splittings, it takes the `wanted`."""

    def __init__(
        self, block: Block, result: BlockResult, computed: list[str], wanted: frozenset[str]
    ) -> None:
        self.block = block
        self.result = result
        self.taken = [row for row, key in enumerate(computed) if key in wanted]  # rows of a result
        self.keys = [computed[row] for row in self.taken]
        self.takes_all = len(self.taken) == len(computed)
        is_whole = self.keys == result.tally.splittings
        self.rows = slice(None) if is_whole else result.tally.positions(self.keys)  # of the result
        self.sums = result.tally.sums[self.rows]
        self.beginning = np.empty((2, 0))  # the first splitting's first estimates and risks

    def add(self, result: Result, replications: range) -> None:
        outcomes = result.outcomes
        if not self.takes_all:
            outcomes = Outcomes({name: values[self.taken] for name, values in outcomes.items()})
        accumulate(self.sums, self.block.series, outcomes, replications.start)
        if self.result.values:
            self.result.values.place(self.rows, replications.start - self.block.replications.start, outcomes)
        room = _FINGERPRINTED - self.beginning.shape[1]
        if room:
            self.beginning = np.hstack(
                [self.beginning, [outcomes.estimate[0, :room], outcomes.risk[0, :room]]]
            )
        failures = self.result.tally.failures
        if len(failures) < FAILURES_KEPT and outcomes.selected.min() < 0:
            for column, row in np.argwhere(outcomes.selected.T < 0)[: FAILURES_KEPT - len(failures)].tolist():
                text = result.tracebacks.get((self.taken[row], replications[column]), NON_FINITE)
                failures.append(Failure(self.keys[row], replications[column], text[-_TRACEBACK_CHARACTERS:]))

    def finish(self) -> None:
        """Put the sums back, with a fingerprint by which blocks that repeat each other are found."""
        self.result.tally.sums[self.rows] = self.sums
        is_first = not self.block.held and not self.result.tally.fingerprints
        if self.block.recipe.code and is_first and _cannot_recur(self.beginning):
            self.result.tally.fingerprints = [hashlib.sha256(self.beginning.tobytes()).hexdigest()[:12]]


def _cannot_recur(outcomes: np.ndarray) -> bool:
    """Tell whether chance could not repeat these values. It can repeat a few simple fractions."""
    values = np.unique(outcomes[np.isfinite(outcomes)]).tolist()
    real = sum(abs(Fraction(each).limit_denominator(10**4) - each) > 1e-12 * abs(each) for each in values)
    return real >= 4 or np.unique(np.nan_to_num(outcomes), axis=1).shape[1] >= 16
