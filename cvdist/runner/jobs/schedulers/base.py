"""What cvdist needs to know of a batch scheduler."""

import abc
import shutil
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict

from cvdist.errors import InputError, printable
from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.schedulers.commands import ask

# A job's states, in Slurm's words where it has them.
PENDING = "PENDING"
RUNNING = "RUNNING"
SUSPENDED = "SUSPENDED"
HELD = "HELD"  # until a person releases it
STUCK = "STUCK"  # it will never run, and stays in the queue until it is deleted
DEPENDENCY = "Dependency"  # the reason for which a follow-up waits


class Queued(NamedTuple):
    """A job as the queue lists it."""

    id: str
    state: str
    reason: str = ""


class Resources(NamedTuple):
    """What one job asks for."""

    cores: int
    memory: int  # bytes; with 0, none is asked for
    walltime: int  # seconds
    account: str | None
    directives: Sequence[str]

    @property
    def clock(self) -> str:
        """The walltime as HH:MM:SS."""
        minutes, seconds = divmod(self.walltime, 60)
        hours, minutes = divmod(minutes, 60)
        return f"{hours:02}:{minutes:02}:{seconds:02}"


class JobOptions(TypedDict, total=False):
    """The arguments of dask-jobqueue's job classes that differ between schedulers."""

    account: str | None
    project: str | None
    walltime: str
    resource_spec: str | None
    job_extra_directives: list[str]
    job_directives_skip: list[str]  # dask-jobqueue's own directives that contain one of these are left out


class Arrays(NamedTuple):
    """How `submit` gets an array job, and a job that follows it."""

    directive: str  # a format of `count` and `last`, which is one less
    element: str  # its number from 0, in bash
    element_id: str = ""  # in bash, and given only where a job must open its own log
    job_id: str = ""  # likewise


class Scheduler(abc.ABC):
    """A batch scheduler. A command that fails, or does not answer, raises OSError.

    The jobs of one run or submission share a `name`, and `ids` are all that `submit` has returned for them.
    """

    title: str
    job_class: str  # dask-jobqueue's
    submit_command: str
    arrays: Arrays | None = None

    @abc.abstractmethod
    def options(self, request: Resources) -> JobOptions:
        """Translate a request for dask-jobqueue. Raises ValueError if the scheduler cannot meet it."""

    @abc.abstractmethod
    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        """List the arguments of the submit command, for a job that waits until the job `after` has ended."""

    @abc.abstractmethod
    def job_id(self, answer: str) -> str | None:
        """Find the id in the submit command's answer, which may start with a notice of the site's."""

    @abc.abstractmethod
    def queue(self, name: str, ids: Sequence[str]) -> list[Queued]:
        """List the jobs that have not ended."""

    @abc.abstractmethod
    def delete(self, ids: Iterable[str]) -> None:
        """Cancel some jobs. One that has ended is no error."""

    def cancel(self, name: str, ids: Sequence[str]) -> None:
        """Cancel all the jobs. Where that goes by name, it finds one whose submission was interrupted too."""
        self.delete(ids)

    def site(self, ids: Sequence[str]) -> str:
        """Name the cluster whose queue is read from here, or return "" if the scheduler does not say."""
        return ""

    def overriding_variables(self, script: str) -> set[str]:
        """Name the environment variables that would take the place of a script's directives."""
        return set()

    def require(self) -> None:
        """Raise InputError unless jobs can be submitted from this machine."""
        if not shutil.which(self.submit_command):
            raise InputError(
                f"there is no {self.submit_command} on the PATH. Run this on the cluster's login node, "
                "load the scheduler's module, or correct `scheduler` in the profile."
            )

    def submit(self, script: str, folder: JobFolder, log: str, after: str | None = None) -> str:
        """Queue a script, note the job's id in its folder, and return the id."""
        command = [self.submit_command, *self.arguments(folder, log, after)]
        try:
            answer = ask(command, script=script, folder=folder.path, unset=self.overriding_variables(script))
        except OSError as error:
            raise InputError(f"{self.submit_command} rejected the job. Check the profile.\n{error}") from None
        job = self.job_id(answer)
        if not job:
            raise InputError(f"{self.submit_command} named no job in its answer:\n{printable(answer, True)}")
        folder.note_job(job)
        return job
