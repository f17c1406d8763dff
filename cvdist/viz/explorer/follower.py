"""A store's latest summary, for all the pages that look at it."""

import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

from cvdist.errors import InputError, RunError
from cvdist.runner.status import Status, status
from cvdist.statistics.summary import Summary
from cvdist.store.lease import holder
from cvdist.store.records import COPIES, LEDGER
from cvdist.store.summary import summarize


class Snapshot(NamedTuple):
    status: Status  # read first, so that it never claims more than the summary holds
    summary: Summary
    problem: str = ""  # why it could not be brought up to date


class Follower:
    def __init__(self, root: Path) -> None:
        self.root = self.store = root
        self.name = root.name
        self._seen, self._next, self._busy = self._signs(), 0.0, threading.Lock()
        self.snapshot = Snapshot(status(root), summarize(root))

    def poll(self) -> None:
        """Return at once. If the store has changed, `snapshot` is replaced soon after."""
        if time.monotonic() >= self._next and self._busy.acquire(blocking=False):
            threading.Thread(target=self._refresh, daemon=True).start()

    def _refresh(self) -> None:
        started = time.monotonic()
        try:
            if (signs := self._signs()) != self._seen or self.snapshot.problem:
                self.snapshot, self._seen = Snapshot(status(self.root), summarize(self.root)), signs
        except (InputError, RunError, OSError) as error:
            if self.snapshot.problem != str(error):
                self.snapshot = self.snapshot._replace(problem=str(error))
        finally:
            self._next = started + 5 * (time.monotonic() - started)  # a login node is shared
            self._busy.release()

    def _signs(self) -> list[Any]:
        """A finished block changes the time of its experiment's folder of marks."""
        paths = [self.root / COPIES[0], *sorted((self.root / LEDGER).glob("blocks/*"))]
        times = [(path, path.stat().st_mtime_ns) for path in paths if path.exists()]
        return [*times, bool(times and holder(self.root))]
