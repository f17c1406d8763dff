"""A process in which a model may crash or hang without taking its caller along."""

import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import Any, Self, TypeVar

import psutil
from threadpoolctl import threadpool_limits

from cvdist import streams
from cvdist.errors import InputError, RunError

Result = TypeVar("Result")
_TIMEOUT = "Timeout ("  # how faulthandler begins
_LONGEST_SECONDS = 4e6  # that Windows can wait


class Died(Exception):
    """The message has the exit status, and the last line of what the process wrote."""


class TimedOut(Exception):
    """The message says where the call was."""


class Child:
    """Runs one call at a time. It starts at the first call, and again after it has ended."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(self, function: Callable[..., Result], *arguments: Any, limit: float | None = None) -> Result:
        process = self.process or self._start()
        assert process.stdin and process.stdout
        self.errors.truncate(self.errors.seek(0))  # the child shares the position
        try:
            process.stdin.write(pickle.dumps((function, arguments, limit)))
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise self._ending(process) from None
        if error:
            raise error
        return result

    def stop(self) -> None:
        if self.process:
            kill_with_children(self.process.pid if self.process.poll() is None else None)
            with contextlib.suppress(OSError), self.errors, self.process:
                self.process = None

    def _start(self) -> "subprocess.Popen[bytes]":
        self.errors = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        return self.process

    def _ending(self, process: "subprocess.Popen[bytes]") -> Exception:
        status = process.wait()
        self.errors.seek(0)
        text = self.errors.read()[-8000:].decode(errors="replace")
        self.stop()
        if _TIMEOUT in text:  # the main thread comes last
            return TimedOut(text.rpartition("(most recent call first):\n")[2])
        return Died(f"({status}). {text.strip().rpartition(chr(10))[2]}")


class Here(Child):
    """The same in this process, for code that can be trusted to return."""

    def call(self, function: Callable[..., Result], *arguments: Any, limit: float | None = None) -> Result:
        with threadpool_limits(1), streams.global_generators_kept():
            return function(*arguments)


def kill_with_children(pid: int | None) -> None:
    """A model may have started processes of its own. Without a pid, the worker has not started."""
    if pid:
        with contextlib.suppress(psutil.Error):
            worker = psutil.Process(pid)
            for process in (*worker.children(recursive=True), worker):
                with contextlib.suppress(psutil.Error):
                    process.kill()


def serve() -> None:
    """The child's side. faulthandler's watchdog needs no GIL, so it also ends compiled code."""
    calls = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    errors = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    threadpool_limits(1)
    while calls.peek(1):
        function, arguments, limit = pickle.load(calls)
        if limit:
            faulthandler.dump_traceback_later(min(limit, _LONGEST_SECONDS), exit=True, file=errors)
        try:
            answer: tuple[Any, Exception | None] = function(*arguments), None
        except (InputError, RunError) as error:
            answer = None, error
        except Exception:
            answer = None, RunError(traceback.format_exc())
        faulthandler.cancel_dump_traceback_later()
        answers.write(pickle.dumps(answer))
        answers.flush()
    os._exit(0)  # a model may have left a thread running
