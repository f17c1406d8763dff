"""What a scheduler must say of itself, and how its commands are called."""

import abc
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cvdist.errors import InputError, printable
from cvdist.runner.batch.folders import JobFolder

# A job's states, in Slurm's words where it has them.
PENDING, RUNNING, SUSPENDED = "PENDING", "RUNNING", "SUSPENDED"
HELD = "HELD"  # until a person releases it
STUCK = "STUCK"  # it will never run, and stays in the queue until it is deleted
DEPENDENCY = "Dependency"  # the reason for which a follow-up waits


class Queued(NamedTuple):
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
        return f"{self.walltime // 3600:02}:{self.walltime // 60 % 60:02}:{self.walltime % 60:02}"


class Arrays(NamedTuple):
    """How `submit` gets an array job, and a job that follows it."""

    directive: str  # a format of `count` and `last`, which is one less
    element: str  # its number from 0, in bash
    element_id: str = ""  # in bash, and given only where a job must open its own log
    job_id: str = ""  # likewise


class Scheduler(abc.ABC):
    """`ids` are all that `submit` has given for jobs of the name. No answer from a command is an OSError."""

    title: str
    job_class: str  # dask-jobqueue's
    submit_command: str
    arrays: Arrays | None = None

    @abc.abstractmethod
    def options(self, request: Resources) -> dict[str, Any]:
        """The job class's arguments that differ between schedulers. A ValueError refuses the request."""

    @abc.abstractmethod
    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        """For the submit command, which runs in `folder`. The job waits for the end of the job `after`."""

    @abc.abstractmethod
    def job_id(self, answer: str) -> str | None:
        """From the submit command's answer, in which a site's wrapper may have put a notice first."""

    @abc.abstractmethod
    def queue(self, name: str, ids: Sequence[str]) -> list[Queued]:
        """Those of the jobs that have not ended."""

    @abc.abstractmethod
    def delete(self, ids: Iterable[str]) -> None:
        """Cancel some jobs. One that has ended is no error."""

    def cancel(self, name: str, ids: Sequence[str]) -> None:
        """Cancel all the jobs. Where that goes by name, it finds one whose submission was interrupted too."""
        self.delete(ids)

    def site(self, ids: Sequence[str]) -> str:
        """A name for the cluster whose queue is read from here."""
        return ""

    def require(self) -> None:
        if not shutil.which(self.submit_command):
            raise InputError(
                f"there is no {self.submit_command} on the PATH. Run this on the cluster's login node, "
                "load the scheduler's module, or correct `scheduler` in the profile."
            )

    def submit(self, script: str, folder: JobFolder, log: str, after: str | None = None) -> str:
        """The new job's id, which the folder keeps."""
        try:
            answer = ask([self.submit_command, *self.arguments(folder, log, after)], script, folder.path)
        except OSError as error:
            raise InputError(f"{self.submit_command} rejected the job. Check the profile.\n{error}") from None
        if not (job := self.job_id(answer)):
            raise InputError(f"{self.submit_command} named no job in its answer:\n{printable(answer, True)}")
        folder.note_job(job)
        return job


def ask(
    command: list[str], script: str = "", folder: os.PathLike[str] | None = None, harmless: str = "(?!)"
) -> str:
    """A scheduler's answer. A refusal is raised in its own words, unless each line of it is `harmless`."""
    # A person's defaults for these two commands would hide jobs from them.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    try:
        done = subprocess.run(
            command,
            input=os.fsencode(script),
            capture_output=True,
            cwd=folder,
            env=environment,
            timeout=120,
            start_new_session=True,  # so that a second Ctrl-C does not reach a command that cancels
        )
    except subprocess.TimeoutExpired:
        raise OSError(f"{command[0]} gave no answer in two minutes") from None
    words = (done.stderr or done.stdout).decode(errors="replace").strip()
    if done.returncode and not all(re.search(harmless, line, re.I) for line in words.split("\n")):
        raise OSError(printable(words, lines=True) or f"{command[0]} exited with status {done.returncode}")
    return done.stdout.decode(errors="replace")


def ask_for_each(command: list[str], ids: Iterable[str], harmless: str) -> None:
    """One refusal does not spare the other jobs."""
    refusals = []
    for job in ids:
        try:
            ask([*command, job], harmless=harmless)
        except OSError as error:
            refusals.append(str(error))
    if refusals:
        raise OSError("; ".join(refusals[:5]))
