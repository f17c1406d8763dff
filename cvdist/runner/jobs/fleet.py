"""The batch jobs that hold the workers of `run --cluster`."""

import collections
import contextlib
import logging
import textwrap
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from distributed import Client

from cvdist.errors import InputError, RunError
from cvdist.runner.jobs.folders import SLURM_CANCELLED, JobFolder, tail, write_private
from cvdist.runner.jobs.hub import hub
from cvdist.runner.jobs.profile import Profile
from cvdist.runner.jobs.schedulers.base import HELD, STUCK, SUSPENDED, Queued
from cvdist.runner.jobs.scripts import worker_script
from cvdist.store.backends import Backend

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 30
_SUSPENDED_SECONDS = 60  # longer than the turns of jobs that share a node
_HELD_SECONDS = 600
# The longest time between two looks at the queue, while some jobs have not connected and once all have.
_WAITING_PAUSE_SECONDS = 20
_WORKING_PAUSE_SECONDS = 60
# A job that fails by itself will fail again, so it counts as many setbacks. A cancelled one counts as one.
_SETBACKS_OF_A_FAILURE = 5
_ADVICE = (
    "If the compute nodes cannot reach this one at {address}, set `interface` in the profile to a network "
    "that they share, or use `cvdist submit`, which needs none."
)


@contextlib.contextmanager
def fleet(profile: Profile, backend: Backend, blocks: int, say: Callable[[str], None]) -> Iterator["Fleet"]:
    """Start a Dask scheduler and queue jobs of workers for it. On leaving, all of them are cancelled."""
    profile.kind.require()
    folder = JobFolder.new(backend, profile.scheduler, f"cvdist-{uuid.uuid4().hex[:8]}")
    with hub(profile) as client:
        jobs = Fleet(profile, folder, backend, client, profile.jobs_for(blocks), say)
        try:
            try:
                jobs.work_from(folder)
            except _OpenFolder:
                jobs.work_from(folder.spare)
            jobs.fill()
            yield jobs
        except BaseException as error:
            jobs.close(keep_logs=isinstance(error, RunError))
            raise
        jobs.close(keep_logs=False)


class _OpenFolder(InputError):
    """A job folder is on a file system where others could read the key."""


@dataclass
class _Job:
    """One batch job of workers."""

    id: str
    worker: str  # the name of its workers, and of its log
    log: Path
    started: float | None = None  # when its log was first seen
    has_connected: bool = False
    listed: Queued | None = None
    since: float = 0.0  # when the queue first showed it in that state

    def has_been(self, state: str, seconds: float) -> bool:
        return bool(self.listed and self.listed.state == state and time.monotonic() - self.since >= seconds)


class Fleet:
    """Keeps `size` jobs in the queue, and says what they are doing."""

    def __init__(
        self,
        profile: Profile,
        folder: JobFolder,
        backend: Backend,
        client: Client,
        size: int,
        say: Callable[[str], None],
    ) -> None:
        self.profile = profile
        self.folder = folder
        self.backend = backend
        self.client = client
        self.size = size
        self.say = say
        self.address: str = client.scheduler.address
        self.place = folder  # where new jobs find the key and write their logs: the folder, or its spare
        self.jobs: list[_Job] = []
        self.unsure: list[str] = []  # jobs that were never seen to work, and may not really have gone
        self.submitted = 0
        self.connected: set[str] = set()  # the jobs' names for their workers
        self.has_connected = False  # whether any job ever has
        self.setbacks = 0  # since a job last connected
        self.last_setback = ""
        self.last_message = ""
        self.has_advised = False
        self.last_look = 0.0  # when the queue was last read
        self.pause = 1.0  # the seconds until it is read again

    def work_from(self, place: JobFolder) -> None:
        """Put the key in a folder, and have new jobs use that. Others can often read a job's script."""
        if not place.private.exists():
            place.create(self.backend)
        if not place.keeps_secrets():
            raise _OpenFolder(
                f"{place.private} cannot be closed to other users, so it cannot hold this run's key. "
                "Set XDG_STATE_HOME to a folder that can be, and that the nodes see."
            )
        if not (place.private / "key.pem").exists():
            write_private(place.private / "certificate.pem", self.client.security.tls_worker_cert.encode())
            write_private(place.private / "key.pem", self.client.security.tls_worker_key.encode())
        self.place = place

    def fill(self) -> None:
        """Submit jobs until there are `size` of them."""
        certificate = self.client.security.tls_ca_file
        while len(self.jobs) < self.size:
            self.submitted += 1
            worker = f"job{self.submitted}"
            script = worker_script(self.profile, self.place, worker, self.address, certificate)
            self.place.write_script("worker.sh", script)
            job = self.profile.kind.submit(script, self.place, f"{worker}.log")
            if self.place != self.folder:  # `cancel` looks there
                self.folder.note_job(job)
            self.jobs.append(_Job(job, worker, self.place.path / f"{worker}.log"))

    def watch(self, threads: int) -> None:
        """Report on the jobs and replace lost ones. The run loop calls this about once a second."""
        connected = set(self._workers())
        if connected != self.connected:
            self.connected = connected
            self.pause = 1.0
        for job in self.jobs:
            if job.worker in connected and not job.has_connected:
                job.has_connected = True
                self.has_connected = True
                self.setbacks = 0
        are_all_connected = len(connected) == len(self.jobs) == self.size
        # The queue is read even then, since a suspended job keeps its connection.
        longest = _WORKING_PAUSE_SECONDS if are_all_connected else _WAITING_PAUSE_SECONDS
        if time.monotonic() - self.last_look > min(self.pause, longest):
            self.last_look = time.monotonic()
            self.pause = min(1.3 * self.pause, longest)
            self._review()
        elif are_all_connected:
            self._report()

    def close(self, keep_logs: bool) -> None:
        try:
            self.profile.kind.cancel(self.folder.name, [*(job.id for job in self.jobs), *self.unsure])
        except OSError as error:
            if self.jobs:
                keep_logs = True  # and with them the jobs' ids
                log.warning("could not cancel the jobs named %s: %s", self.folder.name, error)
        if keep_logs:
            self.folder.close()
        else:
            self.folder.remove()

    def _review(self) -> None:
        try:
            queue = self.profile.kind.queue(self.folder.name, [job.id for job in self.jobs])
        except OSError as error:
            self._say_once(f"the queue cannot be read: {error}")
            return
        by_id = {each.id: each for each in queue}
        for job in list(self.jobs):
            self._update(job, by_id.get(job.id))
        self._report()
        self._advise()
        self._replace()

    def _update(self, job: _Job, listed: Queued | None) -> None:
        if listed and not job.has_been(listed.state, 0):
            job.since = time.monotonic()
        job.listed = listed
        if listed and (listed.state == STUCK or job.has_been(SUSPENDED, _SUSPENDED_SECONDS)):
            self._drop(job, listed)
        elif not listed and job.worker not in self.connected:
            self._note_end(job)

    def _drop(self, job: _Job, listed: Queued) -> None:
        """Cancel a job that makes no progress, so that its blocks go to other workers."""
        self.jobs.remove(job)
        self.say(f"job {job.id} is {_words(listed)}, so it is cancelled")
        try:
            self.profile.kind.delete([job.id])
        except OSError as error:
            self.unsure.append(job.id)
            log.warning("could not cancel job %s: %s", job.id, error)
        for address in self._workers().get(job.worker, []):  # its host may never close the connections
            self.client.sync(self.client.scheduler.unregister, address=address, stimulus_id=f"drop-{job.id}")
        if listed.state == STUCK:
            self.setbacks += _SETBACKS_OF_A_FAILURE
            self.last_setback = f"jobs cannot start. Job {job.id} was {_words(listed)}."

    def _workers(self) -> dict[str, list[str]]:
        """List the addresses of each job's workers."""
        addresses = collections.defaultdict(list)
        for address, worker in self.client.scheduler_info(n_workers=-1)["workers"].items():
            addresses[str(worker["name"]).partition("-")[0]].append(address)
        return addresses

    def _note_end(self, job: _Job) -> None:
        self.jobs.remove(job)
        if job.has_connected:
            self.say(f"job {job.id} has ended")
        else:
            self.say(f"job {job.id} has ended without connecting")
            self.unsure.append(job.id)
            has_failed = job.log.exists() and SLURM_CANCELLED not in tail(job.log, 100)
            self.setbacks += _SETBACKS_OF_A_FAILURE if has_failed else 1
            self.last_setback = f"jobs keep ending without connecting. {self._diagnosis(job)}"
            if not self.has_connected and job.log.parent == self.place.path and not job.log.exists():
                self._try_elsewhere()

    def _try_elsewhere(self) -> None:
        """Switch between the folder and its spare, since the nodes may not see the one in use."""
        with contextlib.suppress(InputError):
            self.work_from(self.folder.spare if self.place == self.folder else self.folder)
            self.say(f"it left no log, so the nodes may not see its folder. New jobs use {self.place.path}")

    def _replace(self) -> None:
        if self.jobs and all(job.has_been(HELD, _HELD_SECONDS) for job in self.jobs):
            raise RunError(
                f"{self.profile.kind.title} has held all jobs for {_HELD_SECONDS // 60} minutes. It does "
                "that to jobs that fail to start, or at someone's request: ask your site, and run again."
            )
        if self.setbacks < _SETBACKS_OF_A_FAILURE * (self.size + 2):
            try:
                self.fill()
            except InputError as error:
                self.setbacks += 1
                self.last_setback = str(error)
                self._say_once(str(error))
        elif not self.connected and not self.jobs:
            raise RunError(self.last_setback)

    def _report(self) -> None:
        states = collections.Counter(self._state(job) for job in self.jobs)
        if states:
            self._say_once(
                "jobs: " + ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
            )

    def _state(self, job: _Job) -> str:
        listed = job.listed
        if listed and listed.state in (SUSPENDED, HELD):
            return _words(listed)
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
        if message != self.last_message:
            self.last_message = message
            self.say(message)


def _words(listed: Queued) -> str:
    return listed.state.lower() + (f" ({listed.reason})" if listed.reason else "")
