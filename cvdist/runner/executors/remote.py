"""Workers on other machines, or started by someone else: reaching them, and checking them."""

import functools
import logging
import math
import operator
import pickle
import pkgutil
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

import distributed
from dask.task_spec import Task
from distributed import Client

from cvdist.errors import InputError, RunError, printable
from cvdist.runner.bundle import Bundle
from cvdist.runner.executors import handshake, relay, worker_task
from cvdist.runner.executors.leaks import Leak
from cvdist.runner.executors.tasks import Tasks, Watch
from cvdist.store.backends import Writer
from cvdist.version import __version__

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_REMINDER_SECONDS = 60
_DESERTED_SECONDS = 300
_QUEUED_SECONDS = 30  # an adaptive cluster grows only past 5 s of work a worker, and costs are estimates
_MOST_BUNDLES_PER_THREAD = 32
_REMEDY = "Install the same environment there."


def remote_client(address: str) -> Client:
    """Connect to a scheduler by its address or its file. Certificates come from Dask's settings."""
    where = {"scheduler_file": address} if Path(address).is_file() else {"address": address}
    try:
        return Client(**where, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, KeyError, RuntimeError) as error:
        if isinstance(error, TypeError) and "TLS" in str(error):
            raise InputError(
                f"{address} needs certificates. Give --tls-ca-file, --tls-cert and --tls-key."
            ) from None
        raise InputError(
            f"cannot reach a Dask scheduler at {address}: {str(error).rstrip('.')}. Check the address. "
            "A scheduler with TLS needs tls://HOST:PORT, and certificates that it accepts."
        ) from None


class WorkerWatch:
    """Waits aloud for a first worker, and gives up once all that came have long been gone."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.reminded = -math.inf
        self.last_seen = math.inf

    def __call__(self, threads: int) -> None:
        now = time.monotonic()
        if threads:
            self.last_seen = now
        elif now - self.last_seen > _DESERTED_SECONDS:
            raise RunError(
                f"the scheduler at {self.address} has had no workers for {now - self.last_seen:.0f} s. "
                "Finished blocks are kept. Start some workers, and run the same command again."
            )
        elif now - self.reminded > _REMINDER_SECONDS:
            self.reminded = now
            log.warning("the scheduler at %s has no workers. Waiting for some to join.", self.address)


class CheckedTasks(Tasks):
    """The executor of remote workers. They are checked at the start, and by each task for those that join.

    With `is_ours`, cvdist has started the workers, and replaces those that leak. Otherwise they are the
    user's: they may hold other work, and their cluster may grow with its queue.
    """

    def __init__(
        self, client: Client, writer: Writer, watch: Watch, say: Callable[[str], None], is_ours: bool
    ) -> None:
        super().__init__(client, writer, watch)
        self.expected = handshake.expectations()
        self.is_ours = is_ours
        self.may_replace = is_ours
        self.typical_seconds = _QUEUED_SECONDS / 2
        self.largest_bytes = 1
        self.relay = relay.Relay(client, writer, say)
        problem = self._mismatch()
        if problem:
            raise InputError(problem)

    def submit(self, bundle: Bundle) -> Future[bool]:
        self.typical_seconds += (bundle.seconds - self.typical_seconds) / 4
        self.largest_bytes = max(self.largest_bytes, relay.result_bytes(bundle))
        return super().submit(bundle)

    def _bundles_per_thread(self) -> int:
        """Queue enough to make an adaptive cluster grow, if the results fit in a worker's memory."""
        least = super()._bundles_per_thread()
        if self.is_ours:
            return least
        wanted = math.ceil(_QUEUED_SECONDS / max(self.typical_seconds, 1e-3))
        if self.relay.may_be_needed:
            wanted = min(wanted, int(relay.HELD_BYTES / self.largest_bytes))
        return max(min(wanted, _MOST_BUNDLES_PER_THREAD), least)

    def _send(self, bundle: Bundle, outcome: Future[bool]) -> None:
        is_narrowed = self.relay.is_needed
        if is_narrowed:
            bundle = self.relay.narrowed(bundle)
        # The scheduler unpickles a task and may lack cvdist, so the function goes by its name.
        function = Task(None, pkgutil.resolve_name, f"{handshake.__name__}:run_if_matching")
        task = functools.partial(worker_task.run, bundle, self.writer, is_narrowed, self.may_replace)
        self._launch(bundle, outcome, operator.call, function, self.expected, pickle.dumps(task))

    def _fetch(self, bundle: Bundle, task: distributed.Future) -> bool | Leak | None:
        try:
            return self.relay.received(bundle, task)
        except (ImportError, AttributeError, TypeError):  # a worker may have joined with another cvdist
            problem = self._mismatch()
            if problem:
                raise RunError(problem) from None
            raise

    def _mismatch(self) -> str | None:
        """Say why some workers cannot be used, or return None if all can."""
        # The first question needs only the standard library, so that any Python can answer it.
        versions = self.client.run(pkgutil.resolve_name, "cvdist:__version__", on_error="return")
        problems = {worker: _version_problem(answer) for worker, answer in versions.items()}
        if not any(problems.values()):
            answers = self.client.run(
                handshake.unfitness, self.expected, workers=[*versions], on_error="return"
            )
            problems = {worker: _problem(answer) for worker, answer in answers.items()}
        unfit = sorted(f"{worker} {problem}" for worker, problem in problems.items() if problem)
        if not unfit:
            return None
        return f"{len(unfit)} of {len(versions)} workers cannot be used. {printable(unfit[0])}"


def _version_problem(answer: str | BaseException) -> str | None:
    if isinstance(answer, BaseException):
        return _problem(answer)
    if answer == __version__:
        return None
    return f"has cvdist {answer}, and this run has {__version__}. {_REMEDY}"


def _problem(answer: str | BaseException | None) -> str | None:
    """The problem that a worker has reported, or that its error shows."""
    if isinstance(answer, OSError):  # it left while it was being asked, which is no fault
        return None
    if isinstance(answer, BaseException):
        return f"cannot import cvdist ({answer}). {_REMEDY}"
    return answer
