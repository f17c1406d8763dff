"""A Dask scheduler in this process, behind mutual TLS, and the batch jobs that hold its workers."""

import collections
import contextlib
import logging
import socket
import textwrap
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import dask
from distributed import Client, LocalCluster, Security
from distributed.utils import get_ip_interface

from cvdist.errors import InputError, RunError
from cvdist.runner.batch.folders import SLURM_CANCELLED, JobFolder, tail
from cvdist.runner.batch.profile import Profile
from cvdist.runner.batch.scripts import worker_script
from cvdist.store.squeue import Queued

log = logging.getLogger(__name__)

_CONFIG = {
    # With the run loop's three tries, a block is given up at its ninth death: jobs are lost for many reasons.
    "distributed.scheduler.allowed-failures": 2,
    "distributed.scheduler.worker-ttl": None,  # a model may hold the GIL for long
}
_CONNECT_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 20  # between two questions to the batch scheduler
_ADVICE = (
    "If the compute nodes cannot reach this one at {address}, set `interface` in the profile to a network "
    "that they share, or use `cvdist submit`, which needs none."
)


@contextlib.contextmanager
def fleet(profile: Profile, root: Path, blocks: int, say: Callable[[str], None]) -> Iterator["Fleet"]:
    profile.kind.require()
    folder = JobFolder.new(root, profile.scheduler, f"cvdist-{uuid.uuid4().hex[:8]}")
    security = Security.temporary()
    with _scheduler(_host(profile), security) as client:
        folder.create()
        jobs = Fleet(profile, folder, client, profile.jobs_for(blocks), say)
        try:
            (folder.private / "certificate.pem").write_text(security.tls_worker_cert)
            (folder.private / "key.pem").write_text(security.tls_worker_key)
            jobs.fill()
            yield jobs
        except BaseException as error:
            jobs.close(keep_logs=isinstance(error, RunError))
            raise
        jobs.close(keep_logs=False)


def _host(profile: Profile) -> str:
    """Left to itself, Dask would pick the interface that leads to the internet."""
    try:
        return (
            get_ip_interface(profile.interface)
            if profile.interface
            else socket.gethostbyname(socket.gethostname())
        )
    except (ValueError, OSError) as error:
        raise InputError(
            f"cannot find this node's address: {error}. Set `interface` in the profile."
        ) from None


@contextlib.contextmanager
def _scheduler(host: str, security: Security) -> Iterator[Client]:
    with (
        dask.config.set(_CONFIG),
        LocalCluster(
            n_workers=0,
            host=host,
            protocol="tls://",
            security=security,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, security=security, set_as_default=False) as client,
    ):
        yield client


@dataclass
class _Job:
    id: str
    worker: str  # the name of its workers, and of its log
    log: Path
    started: float | None = None
    has_connected: bool = False


class Fleet:
    """Keeps `size` jobs in the queue, and says what they are doing while any has no worker."""

    def __init__(
        self, profile: Profile, folder: JobFolder, client: Client, size: int, say: Callable[[str], None]
    ) -> None:
        self.profile, self.folder, self.client, self.size, self.say = profile, folder, client, size, say
        self.address: str = client.scheduler.address
        self.jobs: list[_Job] = []
        self.unsure: list[str] = []  # jobs that were never seen to work, and may not really have gone
        self.submitted = 0
        self.connected: set[str] = set()
        self.setbacks, self.last_setback = 0, ""  # since a job last connected
        self.said, self.has_advised = "", False
        self.pause, self.asked = 1.0, 0.0

    def fill(self) -> None:
        while len(self.jobs) < self.size:
            self.submitted += 1
            worker = f"job{self.submitted}"
            script = worker_script(self.profile, self.folder, worker, self.address)
            (self.folder.path / "worker.sh").write_text(script, errors="surrogateescape")
            job = self.profile.kind.submit(script, self.folder, f"{worker}.log")
            self.jobs.append(_Job(job, worker, self.folder.path / f"{worker}.log"))

    def watch(self, threads: int) -> None:
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        connected = {str(worker["name"]).partition("-")[0] for worker in workers}
        if connected != self.connected:
            self.connected, self.pause = connected, 1.0
        for job in self.jobs:
            if job.worker in connected and not job.has_connected:
                job.has_connected, self.setbacks = True, 0
        if len(connected) == len(self.jobs) == self.size:
            self._report({})
        elif time.monotonic() - self.asked > self.pause:
            self.asked, self.pause = time.monotonic(), min(1.3 * self.pause, _LONGEST_PAUSE_SECONDS)
            self._review()

    def close(self, keep_logs: bool) -> None:
        try:
            self.profile.kind.cancel(self.folder.name, [*(job.id for job in self.jobs), *self.unsure])
        except OSError as error:
            if self.jobs:
                log.warning("could not cancel the jobs named %s: %s", self.folder.name, error)
        self.folder.close() if keep_logs else self.folder.remove()

    def _review(self) -> None:
        try:
            queue = {job.id: job for job in self.profile.kind.queue(self.folder.name)}
        except OSError as error:
            self._say_once(f"the queue cannot be read: {error}")
            return
        for job in [job for job in self.jobs if job.id not in queue and job.worker not in self.connected]:
            self._note_end(job)
        self._report(queue)
        self._advise()
        self._replace()

    def _note_end(self, job: _Job) -> None:
        self.jobs.remove(job)
        self.say(f"job {job.id} has ended" + ("" if job.has_connected else " without connecting"))
        if not job.has_connected:
            self.unsure.append(job.id)
            # A job that fails by itself will fail again, but one that was cancelled says little.
            has_failed = job.log.exists() and SLURM_CANCELLED not in tail(job.log, 100)
            self.setbacks += 5 if has_failed else 1
            self.last_setback = f"jobs keep ending without connecting. {self._diagnosis(job)}"

    def _replace(self) -> None:
        if self.setbacks < 10 + 5 * self.size:
            try:
                self.fill()
            except InputError as error:
                self.setbacks, self.last_setback = self.setbacks + 1, str(error)
                self._say_once(str(error))
        elif not self.connected and not self.jobs:
            raise RunError(self.last_setback)

    def _report(self, queue: dict[str, Queued]) -> None:
        states = collections.Counter(self._state(job, queue.get(job.id)) for job in self.jobs)
        if states:
            self._say_once(
                "jobs: " + ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
            )

    def _state(self, job: _Job, listed: Queued | None) -> str:
        if job.worker in self.connected:
            return "working"
        if job.log.exists():
            job.started = job.started or time.monotonic()
            return "running but not connected"
        return f"queued ({listed.reason})" if listed and listed.reason else "queued"

    def _advise(self) -> None:
        for job in self.jobs:
            is_late = job.started and time.monotonic() - job.started > _CONNECT_SECONDS
            if is_late and not job.has_connected and not self.has_advised:
                self.has_advised = True
                log.warning("job %s is running but has not connected. %s", job.id, self._diagnosis(job))

    def _diagnosis(self, job: _Job) -> str:
        end = textwrap.indent(tail(job.log) or "(nothing; can the nodes write to that folder?)", "  ")
        return f"{job.log} ends:\n{end}\n{_ADVICE.format(address=self.address)}"

    def _say_once(self, message: str) -> None:
        if message != self.said:
            self.said = message
            self.say(message)
