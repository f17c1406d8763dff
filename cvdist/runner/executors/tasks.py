"""Bundles as Dask tasks, on workers that have the same environment as this process."""

import contextlib
import functools
import itertools
import threading
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError, Future

import distributed

from cvdist.runner.bundle import Bundle
from cvdist.runner.executors import WorkerDied
from cvdist.runner.executors.leaks import Leak, LeakWarnings, unless_leaking
from cvdist.runner.writing import run_bundle
from cvdist.store.backends import Writer

Watch = Callable[[int], None]  # is told the number of threads about once a second; it may report, or raise

_RESTART_SECONDS = 120
_RESENDS = 3  # of a task that was cancelled


class Tasks:
    """The executor of the local cluster. A bundle has one outcome, though it may take several Dask tasks."""

    def __init__(self, client: distributed.Client, writer: Writer, watch: Watch) -> None:
        self.client = client
        self.writer = writer
        self.watch = watch
        self.threads: dict[str, int] = {}  # by worker
        self.in_flight: dict[Future[bool], distributed.Future] = {}  # in the order of submission
        self.begun: set[tuple[str, str]] = set()  # workers and keys
        self.priorities = itertools.count(0, -1)
        self.may_replace = True  # workers that leak
        self.leak_warnings = LeakWarnings()
        self.replaced: set[str] = set()  # the addresses of workers that leaked
        self.replacing = defaultdict[str, threading.Lock](threading.Lock)  # by worker
        self.cancellations = Counter[Future[bool]]()
        self.is_closed = False

    def capacity(self) -> int:
        self.threads = self.client.nthreads()
        total = sum(self.threads.values())
        self.watch(total)
        return self._bundles_per_thread() * max(total, 1)

    def submit(self, bundle: Bundle) -> Future[bool]:
        outcome = Future[bool]()
        self._send(bundle, outcome)
        return outcome

    def computing(self) -> set[Future[bool]]:
        """Infer which bundles have begun from their order: a worker that holds the GIL cannot be asked."""
        outcomes = {task.key: outcome for outcome, task in list(self.in_flight.items())}
        positions = {key: position for position, key in enumerate(outcomes)}
        begun = set()
        for worker, keys in self.client.processing().items():
            ours = [(worker, key) for key in keys if key in positions]
            ours.sort(key=lambda pair: (pair not in self.begun, positions[pair[1]]))
            begun.update(ours[: self.threads.get(worker, 1)])
        self.begun = begun
        return {outcomes[key] for _, key in begun}

    def close(self) -> None:
        self.is_closed = True
        for task in list(self.in_flight.values()):
            task.release()

    def _bundles_per_thread(self) -> int:
        """Return how many bundles to keep in flight. With two, a worker never waits for its next."""
        return 2

    def _send(self, bundle: Bundle, outcome: Future[bool]) -> None:
        # As a partial, so that Dask does not search the bundle for futures.
        function = _run_unless_leaking if self.may_replace else run_bundle
        self._launch(bundle, outcome, functools.partial(function, bundle, self.writer))

    def _launch(self, bundle: Bundle, outcome: Future[bool], *call: object) -> None:
        task = self.client.submit(*call, key=f"block-{uuid.uuid4().hex}", priority=next(self.priorities))
        self.in_flight[outcome] = task
        # A result is fetched from its worker, which may by then hang in its next task. So each has a thread.
        task.add_done_callback(
            lambda _: threading.Thread(target=self._settle, args=(bundle, outcome), daemon=True).start()
        )

    def _settle(self, bundle: Bundle, outcome: Future[bool]) -> None:
        task = self.in_flight.pop(outcome)
        try:
            if not self.is_closed:
                self._receive_or_resend(bundle, task, outcome)
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            task.release()

    def _receive_or_resend(self, bundle: Bundle, task: distributed.Future, outcome: Future[bool]) -> None:
        try:
            answer = self._fetch(bundle, task)
        except distributed.KilledWorker as death:
            if death.last_worker.address not in self.replaced:
                raise WorkerDied from None
            answer = None
        except CancelledError:
            if not self._has_reconnected(outcome):
                raise
            answer = None
        if isinstance(answer, Leak):
            self._replace_worker(answer)
        if isinstance(answer, bool):
            outcome.set_result(answer)
        else:
            self._send(bundle, outcome)

    def _has_reconnected(self, outcome: Future[bool]) -> bool:
        """Wait for the client, which cancels its tasks when it loses the scheduler, to reach that again."""
        while self.client.status == "connecting":
            time.sleep(0.1)
        self.cancellations[outcome] += 1
        return self.client.status == "running" and self.cancellations[outcome] <= _RESENDS

    def _fetch(self, bundle: Bundle, task: distributed.Future) -> bool | Leak | None:
        """Fetch what `run_bundle` gave. Any other answer means that the bundle must be sent again."""
        return task.result()

    def _replace_worker(self, leak: Leak) -> None:
        """Have a leaking worker's nanny start another. Each bundle that it has turned down waits for that."""
        with self.replacing[leak.worker]:
            if leak.worker in self.replaced:
                return
            self.replaced.add(leak.worker)
            # One that fails to come back is missed like any other, by `watch`.
            with contextlib.suppress(KeyError, ValueError, TimeoutError):
                self.client.restart_workers([leak.worker], _RESTART_SECONDS, raise_for_error=False)
            if leak.worker in self.client.nthreads():  # it would turn bundles down for ever
                self.may_replace = False
            else:
                self.leak_warnings.tell(leak)


def _run_unless_leaking(bundle: Bundle, writer: Writer) -> bool | Leak:
    task = functools.partial(run_bundle, bundle, writer)
    return unless_leaking(task, distributed.get_worker().address, bundle.experiment)
