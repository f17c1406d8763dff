"""Where the workers come from."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from cvdist.errors import InputError

if TYPE_CHECKING:
    from distributed import Client


class Pool(NamedTuple):
    client: "Client"
    watch: Callable[[], None] = lambda: None  # called while the run waits; it may report, or raise


@dataclass(frozen=True)
class Workers:
    """At most one of these is given. With none, a local cluster has a worker for each core."""

    client: "Client | None" = None
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if len(given := [key for key, value in vars(self).items() if value is not None]) > 1:
            raise InputError(f"{' and '.join(given)} cannot go together. Give one of them.")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be 1 or more, not {self.workers}.")

    @contextlib.contextmanager
    def connect(self, blocks: int) -> Iterator[Pool]:
        from cvdist.runner.local import local_client

        if self.client is not None:
            yield Pool(self.client)
        else:
            with (
                _remote_client(self.scheduler)
                if self.scheduler
                else local_client(self.workers, blocks) as client
            ):
                yield Pool(client)


def _remote_client(address: str) -> "Client":
    from distributed import Client

    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}. Check the address.") from None
