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
from cvdist.runner.block import Block
from cvdist.runner.executors import errand, handshake, relay
from cvdist.runner.executors.tasks import Tasks, Watch
from cvdist.store.backends import Writer
from cvdist.version import __version__

log = logging.getLogger(__name__)

_CONNECT_SECONDS, _REMINDER_SECONDS, _DESERTED_SECONDS = 10, 60, 300
_QUEUED_SECONDS = 30  # an adaptive cluster grows only past 5 s of work a worker, and costs are estimates
_DEEPEST = 32
_REMEDY = "Install the same environment there."


def remote_client(address: str) -> Client:
    """`address` may also be a scheduler file, as dask-mpi writes. Certificates come from Dask's settings."""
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


class Attendance:
    """Waits aloud for a first worker, and gives up once all that came have long been gone."""

    def __init__(self, address: str) -> None:
        self.address, self.reminded, self.last_seen = address, -math.inf, math.inf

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
    """Workers are checked at the start. Each task checks again, for those that join later."""

    def __init__(
        self, client: Client, writer: Writer, watch: Watch, say: Callable[[str], None], may_adapt: bool
    ) -> None:
        super().__init__(client, writer, watch)
        self.expected, self.may_adapt = handshake.expectations(), may_adapt
        self.typical_seconds, self.largest_bytes = _QUEUED_SECONDS / 2, 1
        self.relay = relay.Relay(client, writer, say)
        if problem := self._unfitness():
            raise InputError(problem)

    def submit(self, block: Block) -> Future[bool]:
        self.typical_seconds += (block.seconds - self.typical_seconds) / 4
        self.largest_bytes = max(self.largest_bytes, relay.piece_bytes(block))
        return super().submit(block)

    def _depth(self) -> int:
        wanted = math.ceil(_QUEUED_SECONDS / max(self.typical_seconds, 1e-3)) if self.may_adapt else 0
        fitting = int(relay.HELD_BYTES / self.largest_bytes) if self.relay.may_be_needed else _DEEPEST
        return max(min(wanted, fitting, _DEEPEST), 2)

    def _send(self, block: Block, outcome: Future[bool]) -> None:
        """The scheduler unpickles a task and may lack cvdist, so the function goes by its name."""
        if is_narrowed := self.relay.is_needed:
            block = self.relay.narrowed(block)
        function = Task(None, pkgutil.resolve_name, f"{handshake.__name__}:run_if_fit")
        task = pickle.dumps(functools.partial(errand.attend, block, self.writer, is_narrowed))
        self._launch(block, outcome, operator.call, function, self.expected, task)

    def _receive(self, block: Block, task: distributed.Future, outcome: Future[bool]) -> None:
        try:
            succeeded = self.relay.received(block, task)
        except (ImportError, AttributeError, TypeError):  # perhaps of a worker that joined with no fit cvdist
            if problem := self._unfitness():
                raise RunError(problem) from None
            raise
        self._send(block, outcome) if succeeded is None else outcome.set_result(succeeded)

    def _unfitness(self) -> str:
        """The first question needs only the standard library, so that any Python can answer it."""
        answers = self.client.run(pkgutil.resolve_name, "cvdist:__version__", on_error="return")
        problems = {at: _version_problem(answer) for at, answer in answers.items() if answer != __version__}
        if not any(problems.values()):
            found = self.client.run(handshake.unfitness, self.expected, workers=[*answers], on_error="return")
            problems = {at: each if isinstance(each, str) else _failure(each) for at, each in found.items()}
        if not (unfit := sorted((at, problem) for at, problem in problems.items() if problem)):
            return ""
        return f"{len(unfit)} of {len(answers)} workers cannot be used. {printable(' '.join(unfit[0]))}"


def _version_problem(answer: object) -> str:
    if isinstance(answer, BaseException):
        return _failure(answer)
    return f"has cvdist {answer}, and this run has {__version__}. {_REMEDY}"


def _failure(error: BaseException) -> str:
    """A worker that left while it was being asked is no fault."""
    return "" if isinstance(error, OSError) else f"cannot import cvdist ({error}). {_REMEDY}"
