"""Stopping a model that passed its trial on the client, but fails in every cell where the blocks run."""

from collections.abc import Sequence

from cvdist.errors import RunError
from cvdist.store.backends.local import Writer
from cvdist.store.layout import Series
from cvdist.store.ledger import Ledger, mark_path, read_tally, unmark

FAILURES_TO_STOP = 100


def stop_if_all_fail(writer: Writer, series: Sequence[Series]) -> None:
    """Raise if each of an experiment's series has finished blocks, and they hold nothing but failures."""
    ledger, failed, traceback = Ledger(writer.root), 0, ""
    for each in series:
        tally = ledger.read(each).tally
        if tally.succeeded.any() or not tally.failures:
            return
        failed, traceback = failed + tally.failed.max(), traceback or tally.failures[0].traceback
    if failed >= FAILURES_TO_STOP:
        _forget(writer, series)
        raise RunError(f"{series[0].experiment} fails in every cell, so the work was stopped.\n{traceback}")


def _forget(writer: Writer, series: Sequence[Series]) -> None:
    """Have the failed blocks redone, once the cause is mended."""
    writer.revoke()  # first, so that those in flight add no more
    ledger = Ledger(writer.root)
    for each in series:
        for mark in ledger.marks(each):
            tally = read_tally(writer.root, mark_path(each, mark))
            if tally and not tally.succeeded.any():
                unmark(writer.root, each, mark)
