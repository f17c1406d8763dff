"""Telling a model that has stopped working from one that fails on some data. Only the second is recorded."""

from collections.abc import Iterable

import numpy as np

from cvdist.errors import RunError
from cvdist.runner.cases import TIMED_OUT, Case, first_of
from cvdist.store.ledger import SeriesState
from cvdist.store.tally import BlockSums

FAILURES_TO_STOP = 100
_BROKEN = "a model that worked before now fails in every cell, so its experiment was stopped."


class BlockFailed(RunError):
    """One block cannot be computed. The others may be."""


class ExperimentStopped(RunError):
    """Nothing more that an experiment computes could be trusted. The other experiments may go on."""


def stop_if_broken(canary: Case | None, all_failed: Case | None, traceback: str) -> None:
    """Raise unless a failure in every cell is due to the data: it repeats, and so does a known success."""
    found = first_of(canary) if canary else None
    if found and not found.succeeded.any():
        raise ExperimentStopped(f"{_BROKEN}\n{next(iter(found.tracebacks.values()), traceback)}")
    if all_failed and TIMED_OUT not in traceback:
        again = first_of(all_failed.at(all_failed.batch.replications[:1]))
        if again.succeeded.any():
            raise ExperimentStopped(f"{_BROKEN}\n{traceback}")


def stop_if_unlikely(earlier: BlockSums, block: BlockSums) -> None:
    """Raise if a series has done so well that only a new fault can have failed this whole block."""
    failing = (earlier.failed + 1) / (earlier.failed + earlier.succeeded + 1)
    if np.min(failing**block.failed) < 1e-9:
        raise ExperimentStopped(f"{_BROKEN}\n{block.failures[0].traceback}")


def has_only_failed(states: Iterable[SeriesState]) -> bool:
    """Tell whether each of an experiment's series has finished blocks, and they hold nothing but failures."""
    failed = 0
    for state in states:
        if state.tally.succeeded.any() or not state.tally.failures:
            return False
        failed += state.tally.failed.max()
    return failed >= FAILURES_TO_STOP


def stop_if_repeating(state: SeriesState) -> None:
    if state.tally.repeats:
        raise ExperimentStopped(
            f"{state.series}: its blocks repeat each other's replications, so its standard errors are "
            "false. The model must draw only from the `rng` that is passed in. Mend it, and use a new "
            "store."
        )
