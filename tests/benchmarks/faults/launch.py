"""Starting `cvdist run` in its own process group. Imports are most of a small run, so most runs are forks."""

import multiprocessing
import os
import resource
import sys
from multiprocessing import forkserver, resource_tracker
from unittest import mock

from tests.support import CVDIST


def launch(arguments, log, environment, is_cold):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"{__package__}.warm"])
    run = context.Process(target=_run, args=([*map(str, arguments)], log, environment, is_cold))
    run.start()
    return run


def _run(arguments, log, environment, is_cold):
    os.setpgrp()
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ |= environment
    if is_cold:
        os.execv(sys.executable, [*CVDIST, *arguments])
    import dask

    from cvdist import cli

    # The workers' fork server is forked now, while there is only one thread.
    with mock.patch("multiprocessing.util.spawnv_passfds", _fork_instead):
        forkserver.ensure_running()
    dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"})
    sys.argv[1:] = arguments
    cli.main()


def _fork_instead(_, command, kept):
    if pid := os.fork():
        return pid
    try:
        for descriptor in set(range(3, 64)) - {*kept, resource_tracker._resource_tracker._fd}:
            os.closerange(descriptor, descriptor + 1)
        exec(command[-1], {})
    finally:
        os._exit(0)
