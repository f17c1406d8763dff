"""A store's latest summary, for all the pages that look at it."""

import threading
import time
from typing import NamedTuple

from cvdist.errors import InputError, RunError
from cvdist.runner.status import Status, status
from cvdist.statistics.summary import Summary
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.lease import holder
from cvdist.store.records import COPIES, LEDGER
from cvdist.store.summary import read_summary

_BUCKET_SECONDS = 5  # between looks at a bucket, where each request is paid for


class Snapshot(NamedTuple):
    status: Status  # read first, so that it never claims more than the summary holds
    summary: Summary
    problem: str = ""  # why it could not be brought up to date


class Follower:
    def __init__(self, store: StoreLike) -> None:
        self.store = backend_at(store)
        self.name = self.store.local.name if self.store.local else str(self.store)
        self._seen = self._signs()
        self._next = 0.0  # the time of the next look
        self._busy = threading.Lock()
        self.snapshot = self._read()

    def poll(self) -> None:
        """Return at once. If the store has changed, `snapshot` is replaced soon after."""
        if time.monotonic() >= self._next and self._busy.acquire(blocking=False):
            threading.Thread(target=self._refresh, daemon=True).start()

    def _refresh(self) -> None:
        started = time.monotonic()
        try:
            signs = self._signs()
            if signs != self._seen or self.snapshot.problem:
                self.snapshot = self._read()
                self._seen = signs
        except (InputError, RunError, OSError) as error:
            if self.snapshot.problem != str(error):
                self.snapshot = self.snapshot._replace(problem=str(error))
        finally:
            rest = 5 * (time.monotonic() - started)  # a login node is shared
            self._next = started + (rest if self.store.local else max(rest, _BUCKET_SECONDS))
            self._busy.release()

    def _read(self) -> Snapshot:
        return Snapshot(status(str(self.store)), read_summary(str(self.store)))

    def _signs(self) -> list[object]:
        """Give what changes when the store does. A finished block adds a name to a folder of marks."""
        marks = f"{LEDGER}/blocks"
        names = {name: set(self.store.list(f"{marks}/{name}")) for name in self.store.list(marks)}
        manifest = self.store.get(COPIES[0])
        return [manifest, names, bool(manifest and holder(self.store))]
