"""The choice of executor, from a run's arguments. Dask is imported only once there is work for it."""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from cvdist.errors import InputError, counted
from cvdist.runner.executors import Executor
from cvdist.runner.jobs.profile import Profile
from cvdist.runner.sizes import workers_that_fit
from cvdist.store.backends import Backend, Writer

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

_MANY_BLOCKS = 100_000


@dataclass(frozen=True)
class Workers:
    """Where a run computes. At most one field is given; with none, each core here gets a worker."""

    client: "Client | None" = None
    workers: int | None = None
    scheduler: str | None = None
    cluster: Profile | None = None

    def __post_init__(self) -> None:
        given = [key for key, value in vars(self).items() if value is not None]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} cannot go together. Give one of them.")
        if self.workers is not None and self.workers < 1:
            raise InputError(f"workers must be 1 or more, not {self.workers}.")

    def within_memory(self, data_bytes: int) -> "Workers":
        """Start fewer local workers than there are cores, if their data would not fit in memory."""
        from dask.system import CPU_COUNT

        most = workers_that_fit(data_bytes)
        if self != Workers() or most >= CPU_COUNT:
            return self
        log.warning("memory is short for these data, so the run has %s.", counted(most, "worker"))
        return Workers(workers=most)

    @contextlib.contextmanager
    def connect(
        self, blocks: int, backend: Backend, say: Callable[[str], None]
    ) -> Iterator[Callable[[Writer], Executor]]:
        """Start or reach the workers. Making their executor raises InputError if any is unfit.

        A cluster keeps its scripts and logs for the store `backend`, and reports on its jobs through `say`.
        """
        from cvdist.runner.executors import local, remote, tasks
        from cvdist.runner.jobs.fleet import fleet

        with contextlib.ExitStack() as stack:
            if self.cluster is not None:
                jobs = stack.enter_context(fleet(self.cluster, backend, blocks, say))
                yield functools.partial(
                    remote.CheckedTasks, jobs.client, watch=jobs.watch, say=say, is_ours=True
                )
                return
            if self.client is not None:
                client = self.client
            elif self.scheduler:
                client = stack.enter_context(remote.remote_client(self.scheduler))
            else:
                client = stack.enter_context(local.local_client(self.workers, blocks))
            if isinstance(client.cluster, local.OwnCluster):
                yield functools.partial(tasks.Tasks, client, watch=local.Reviver(client.cluster))
            else:
                watch = remote.WorkerWatch(client.scheduler.address)
                yield functools.partial(remote.CheckedTasks, client, watch=watch, say=say, is_ours=False)


class HeldWorkers(contextlib.ExitStack):
    """Workers that start when a run first needs them, and stay for later runs until this context ends."""

    def __init__(self, workers: Workers) -> None:
        super().__init__()
        self.cluster = workers.cluster
        self._workers = workers
        self._executor_for: Callable[[Writer], Executor] | None = None

    def within_memory(self, data_bytes: int) -> Self:
        if not self._executor_for:
            self._workers = self._workers.within_memory(data_bytes)
        return self

    @contextlib.contextmanager
    def connect(
        self, blocks: int, backend: Backend, say: Callable[[str], None]
    ) -> Iterator[Callable[[Writer], Executor]]:
        """Start all the workers, whatever the `blocks` of this run, or give those that have been started."""
        if not self._executor_for:
            self._executor_for = self.enter_context(self._workers.connect(_MANY_BLOCKS, backend, say))
        yield self._executor_for


AnyWorkers = Workers | HeldWorkers
