"""Makes this process stand in for the local cluster, in `run`, `advise`, `reproduce` and their commands."""

import contextlib
from concurrent.futures import Future

from cvdist.runner.executors import local
from cvdist.runner.executors.in_process import InProcess
from cvdist.runner.workers import Workers

real_local_client = local.local_client
_real_connect = Workers.connect
is_enabled = True


class StandInClient:
    """What `advise` asks of a client while it times the workers."""

    def nthreads(self):
        return {"here": 1}

    def submit(self, function, *arguments, pure=False):
        future = Future()
        future.set_result(function(*arguments))
        return future

    def gather(self, futures):
        return [future.result() for future in futures]


def _local_client(*arguments, **options):
    if is_enabled:
        return contextlib.nullcontext(StandInClient())
    return real_local_client(*arguments, **options)


def _connect(self, *arguments, **options):
    is_local = self.client is None and self.scheduler is None and self.cluster is None
    if isinstance(self.client, StandInClient) or (is_enabled and is_local):
        return contextlib.nullcontext(InProcess)
    return _real_connect(self, *arguments, **options)


def install():
    """Call it before anything imports `local_client` by name."""
    local.local_client = _local_client
    Workers.connect = _connect
