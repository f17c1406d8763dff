"""Job scripts. Every path in them is quoted for the shell, and none is in a directive."""

import pkgutil
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from cvdist.runner.batch.folders import JobFolder
from cvdist.runner.batch.profile import Profile
from cvdist.runner.executors import ALLOCATOR

_DEATH_TIMEOUT_SECONDS = 60
_WORKER_SETTINGS = " ".join(
    ["DASK_DISTRIBUTED__WORKER__DAEMON=False", "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False"]
    + [f"{name}={size}" for name, size in ALLOCATOR.items()]
)
_THREADS = "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1"
_PYTHON = f"{shlex.quote(sys.executable)} -P"  # a file of the user's must not stand in for a library
# A node's own address on the way to another. Without it, a worker would listen on every interface.
_ROUTE = (
    "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM); "
    "s.connect((sys.argv[1], 9)); print(s.getsockname()[0])"
)


def worker_script(profile: Profile, folder: JobFolder, worker: str, address: str) -> str:
    """A job with a Dask worker on each core, which logs to `worker`.log."""
    certificate, key = folder.private / "certificate.pem", folder.private / "key.pem"
    arguments = ["--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key]
    arguments += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    arguments += ["--memory-limit", "0"]  # a paused worker would hang; the batch scheduler has its own limit
    # PBS holds a job's output back until it ends, and a log that exists shows that the job has started.
    log = f"exec >> {shlex.quote(str(folder.path / f'{worker}.log'))} 2>&1"
    host = f"host=$({_PYTHON} -c {shlex.quote(_ROUTE)} {urlsplit(address).hostname})"
    return _job(
        profile,
        folder,
        [],
        scheduler=address,
        name=worker,
        python=_PYTHON,
        interface="",  # not that of the user's Dask settings, which would clash with --host
        worker_command="distributed.cli.dask_worker",
        worker_extra_args=[*(shlex.quote(str(argument)) for argument in arguments), '--host="$host"'],
        death_timeout=_DEATH_TIMEOUT_SECONDS,
        job_script_prologue=[log, *_prologue(profile, Path.cwd()), f"export {_WORKER_SETTINGS}", host],
    ).job_script()


def array_script(profile: Profile, folder: JobFolder, home: Path, number: int, elements: int) -> str:
    """The array job of round `number`. The shell's SECONDS says how much walltime the prologue took."""
    directives = [f"--array=0-{elements - 1}"]
    return _task_script(profile, folder, home, directives, f'{number} "$SLURM_ARRAY_TASK_ID" "$SECONDS"')


def follow_up_script(profile: Profile, folder: JobFolder, home: Path, number: int) -> str:
    """The small job that runs when round `number` has ended."""
    small = profile.model_copy(update={"cores": 1, "walltime": min(profile.walltime, 3600)})
    return _task_script(small, folder, home, [], str(number))


def _task_script(
    profile: Profile, folder: JobFolder, home: Path, directives: list[str], arguments: str
) -> str:
    command = f"exec {_PYTHON} -u -m cvdist.runner.batch.task {shlex.quote(str(folder.path))} {arguments}"
    header = _job(profile, folder, directives).job_header
    return "\n".join(["#!/usr/bin/env bash", header, "", *_prologue(profile, home), command, ""])


def _prologue(profile: Profile, home: Path) -> list[str]:
    return [f"cd {shlex.quote(str(home))}", *profile.prologue, f"export {_THREADS}"]


def _job(profile: Profile, folder: JobFolder, directives: Sequence[str], **options: Any) -> Any:
    # Importing dask-jobqueue 0.9 makes Ctrl-C exit with status 0, and fails outside the main thread.
    with mock.patch("signal.signal"):
        job_class = pkgutil.resolve_name(f"dask_jobqueue.{profile.kind.job_class}")
    return job_class(
        job_name=folder.name,
        queue=profile.queue,
        cores=profile.cores,
        processes=profile.cores,
        memory=f"{profile.memory}B",
        job_extra_directives=[*profile.directives, *directives],
        **profile.kind.options(profile),
        **options,
    )
