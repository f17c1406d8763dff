"""Workers on other machines, or started by someone else: reaching them, and checking them."""

import functools
import inspect
import logging
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from distributed import Client, Future

from cvdist.errors import InputError
from cvdist.runner.executors import handshake
from cvdist.store.backends.local import Writer

log = logging.getLogger(__name__)

_CONNECT_SECONDS, _REMINDER_SECONDS = 10, 60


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


def watch_for_workers(client: Client) -> Callable[[], None]:
    due = 0.0

    def watch() -> None:
        nonlocal due
        if time.monotonic() > due and not client.nthreads():
            due = time.monotonic() + _REMINDER_SECONDS
            log.warning(
                "the scheduler at %s has no workers. Waiting for some to join.", client.scheduler.address
            )

    return watch


class CheckedClient:
    """A client whose workers were checked at the start. Each task checks again, for those that join later."""

    def __init__(self, client: Client, writer: Writer) -> None:
        self.client, self.source = client, inspect.getsource(handshake)
        self.expected = handshake.expectations(writer.root, writer.staging)
        answers = client.run(self._call("unfitness"), on_error="return")
        # A worker that left while it was being asked is no fault.
        if problems := {
            at: answer for at, answer in answers.items() if answer and not isinstance(answer, OSError)
        }:
            at, problem = min(problems.items())
            said = problem if isinstance(problem, str) else f"fails to load cvdist: {problem!r}."
            raise InputError(f"{len(problems)} of {len(answers)} workers cannot be used. {at} {said}")

    def submit(self, task: Callable[[], Any], **options: Any) -> Future:
        return self.client.submit(self._call("run_if_fit", pickle.dumps(task)), **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.client, name)

    def _call(self, function: str, *arguments: Any) -> Callable[[], Any]:
        """A call into `handshake` made of built-ins alone, so the scheduler needs no cvdist either."""
        scope = {"source": self.source, "arguments": (self.expected, *arguments)}
        return functools.partial(eval, f"exec(source, globals()) or {function}(*arguments)", scope)
