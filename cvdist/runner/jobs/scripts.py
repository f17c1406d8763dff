"""Job scripts. Every path in them is quoted for the shell, and none is in a directive."""

import pkgutil
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING
from unittest import mock
from urllib.parse import urlsplit

from cvdist.runner.executors import ALLOCATOR
from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.profile import Profile

if TYPE_CHECKING:
    from dask_jobqueue.core import Job

_DEATH_TIMEOUT_SECONDS = 60
_LEFT_OPEN = ("queue", "account", "project", "local-directory", "lsf-units")
_WORKER_SETTINGS = {
    "DASK_DISTRIBUTED__WORKER__DAEMON": "False",
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",  # the status pages have no password
    **ALLOCATOR,
}
_THREADS = "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1"
_PYTHON = f"{shlex.quote(sys.executable)} -P"  # a file of the user's must not stand in for a library
# A node's own address on the way to another. Without it, a worker would listen on every interface.
_ROUTE = (
    "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM); "
    "s.connect((sys.argv[1], 9)); print(s.getsockname()[0])"
)


def worker_script(profile: Profile, folder: JobFolder, worker: str, address: str, certificate: str) -> str:
    """Write a job that has a Dask worker on each core, and logs to `worker`.log.

    The certificate that the workers trust is in the script, which the batch scheduler keeps. In a file, it
    could be replaced by anyone who may rename the store's folders.
    """
    settings = _WORKER_SETTINGS | {"DASK_DISTRIBUTED__COMM__TLS__CA_FILE": certificate}
    exports = [f"export {name}={shlex.quote(str(value))}" for name, value in settings.items()]
    arguments = ["--tls-cert", folder.private / "certificate.pem", "--tls-key", folder.private / "key.pem"]
    arguments += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    arguments += ["--memory-limit", "0"]  # a paused worker would hang; the batch scheduler has its own limit
    # PBS holds a job's output back until it ends, and a log that exists shows that the job has started.
    log = f"exec >> {shlex.quote(str(folder.path / f'{worker}.log'))} 2>&1"
    host = f"host=$({_PYTHON} -c {shlex.quote(_ROUTE)} {urlsplit(address).hostname})"
    return _job(
        profile,
        folder,
        scheduler=address,
        name=worker,
        python=_PYTHON,
        worker_command="distributed.cli.dask_worker",
        worker_extra_args=[*(shlex.quote(str(argument)) for argument in arguments), '--host="$host"'],
        death_timeout=_DEATH_TIMEOUT_SECONDS,
        job_script_prologue=[log, *_prologue(profile, Path.cwd()), *exports, host],
    ).job_script()


def array_script(profile: Profile, folder: JobFolder, home: Path, digest: str, elements: int) -> str:
    """Write the array job of the frozen round that has this digest."""
    arrays = profile.require_arrays()
    directives = (*profile.directives, arrays.directive.format(count=elements, last=elements - 1))
    whole = profile.model_copy(update={"directives": directives})
    # The shell's SECONDS says how much of the walltime the prologue took.
    return _task_script(whole, folder, home, arrays.element_id, f'{digest} {arrays.element} "$SECONDS"')


def follow_up_script(profile: Profile, folder: JobFolder, home: Path, digest: str) -> str:
    """Write the small job that runs when a round's array has ended."""
    small = profile.model_copy(update={"cores": 1, "walltime": min(profile.walltime, 3600)})
    return _task_script(small, folder, home, profile.require_arrays().job_id, digest)


def _task_script(profile: Profile, folder: JobFolder, home: Path, log: str, arguments: str) -> str:
    place = shlex.quote(str(folder.path))
    lines = [f"exec >> {place}/{log}.log 2>&1"] if log else []
    command = shutil.which(profile.kind.submit_command)
    if command:  # a job may not inherit the PATH
        lines.append(f'export PATH="$PATH":{shlex.quote(str(Path(command).absolute().parent))}')
    lines += [*_prologue(profile, home), f"exec {_PYTHON} -u -m cvdist.runner.jobs.task {place} {arguments}"]
    return "\n".join(["#!/usr/bin/env bash", _job(profile, folder).job_header, "", *lines, ""])


def _prologue(profile: Profile, home: Path) -> list[str]:
    return [f"cd {shlex.quote(str(home))}", *profile.prologue, f"export {_THREADS}"]


def _job(profile: Profile, folder: JobFolder, **options: object) -> "Job":
    """Make dask-jobqueue's job, for its script or its directives."""
    import dask

    # Importing dask-jobqueue 0.9 makes Ctrl-C exit with status 0, and fails outside the main thread.
    with mock.patch("signal.signal"):
        job_class = pkgutil.resolve_name(f"dask_jobqueue.{profile.kind.job_class}")
    options = {
        "job_extra_directives": list(profile.directives),
        **profile.kind.options(profile.request),
        **options,
    }
    section = f"jobqueue.{job_class.config_name}"
    defaults = dask.config.get(section, config=dask.config.merge(*dask.config.defaults))
    # The user's jobqueue.yaml may fill in what the profile leaves open, and no more.
    theirs = {key: dask.config.get(f"{section}.{key}") for key in _LEFT_OPEN if key in defaults}
    memory = profile.memory or 2**30  # dask-jobqueue needs a size, even where none is asked for
    with dask.config.set({section: defaults | theirs}):
        return job_class(
            job_name=folder.name,
            queue=profile.queue,
            cores=profile.cores,
            processes=profile.cores,
            memory=f"{memory}B",
            **options,
        )
