"""Where the workers come from."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cvdist.errors import InputError
from cvdist.store.backends.local import Writer

if TYPE_CHECKING:
    from distributed import Client

    from cvdist.runner.batch.profile import Profile

# Dask has its workers return freed memory at once, and NumPy's temporary arrays then take twice the time.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": 2**28, "MALLOC_MMAP_THRESHOLD_": 2**25}


class Pool(NamedTuple):
    client: "Client"
    watch: Callable[[], None] = lambda: None  # called while the run waits; it may report, or raise
    is_local: bool = False  # whether its workers are copies of this process

    def checked(self, writer: Writer) -> "Client":
        """The client to use. Raises InputError if a worker cannot do this run's work."""
        from cvdist.runner.executors.remote import CheckedClient

        return self.client if self.is_local else CheckedClient(self.client, writer)


@dataclass(frozen=True)
class Workers:
    """At most one of these is given. With none, a local cluster has a worker for each core."""

    client: "Client | None" = None
    workers: int | None = None
    scheduler: str | None = None
    cluster: "Profile | None" = None

    def __post_init__(self) -> None:
        if len(given := [key for key, value in vars(self).items() if value is not None]) > 1:
            raise InputError(f"{' and '.join(given)} cannot go together. Give one of them.")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be 1 or more, not {self.workers}.")

    @contextlib.contextmanager
    def connect(
        self, blocks: int, root: Path = Path("cvdist"), say: Callable[[str], None] = lambda _: None
    ) -> Iterator[Pool]:
        """A cluster keeps its scripts and logs beside `root`, and reports on its jobs through `say`."""
        from cvdist.runner.batch.fleet import fleet
        from cvdist.runner.executors.local import local_client
        from cvdist.runner.executors.remote import remote_client, watch_for_workers

        if self.cluster is not None:
            with fleet(self.cluster, root, blocks, say) as jobs:
                yield Pool(jobs.client, jobs.watch)
        elif self.client is not None:
            yield Pool(self.client, watch_for_workers(self.client))
        elif self.scheduler:
            with remote_client(self.scheduler) as client:
                yield Pool(client, watch_for_workers(client))
        else:
            with local_client(self.workers, blocks) as client:
                yield Pool(client, is_local=True)
