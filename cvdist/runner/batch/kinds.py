"""The batch schedulers. dask-jobqueue knows how to ask each for resources; what it lacks is here.

A new kind is a class, and a line in KINDS.
"""

import contextlib
import re
import shutil
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from cvdist.errors import InputError
from cvdist.runner.batch.folders import JobFolder
from cvdist.store.squeue import Queued, ask, squeue

if TYPE_CHECKING:
    from cvdist.runner.batch.profile import Profile


class Kind:
    job_class: str  # dask-jobqueue's
    submit_command: str
    cancel_command: str
    list_command: str  # prints a row a job, with the id first
    state_column: int
    ended_states: tuple[str, ...] = ()

    def options(self, profile: "Profile") -> dict[str, Any]:
        """The job class's arguments that differ between kinds."""
        return {"account": profile.account, "walltime": _clock(profile.walltime)}

    def arguments(self, folder: JobFolder, log: str) -> list[str]:
        """For the submit command, which runs in `folder`. They send the scheduler's own messages to `log`."""
        raise NotImplementedError

    def require(self) -> None:
        if not shutil.which(self.submit_command):
            raise InputError(
                f"there is no {self.submit_command} on the PATH. Run this on the cluster's login node, "
                "load the scheduler's module, or correct `scheduler` in the profile."
            )

    def submit(self, script: str, folder: JobFolder, log: str, *arguments: str) -> str:
        """The new job's id."""
        try:
            answer = ask([self.submit_command, *self.arguments(folder, log), *arguments], script, folder.path)
        except OSError as error:
            raise InputError(f"{self.submit_command} rejected the job. Check the profile.\n{error}") from None
        # A site's wrapper may print a notice first.
        if not (found := re.search(r"^(?:\D*\bjob <?)?(\d+)(?:[.;>]| \(|\s*$)", answer, re.M | re.I)):
            raise InputError(f"{self.submit_command} named no job in its answer:\n{answer}")
        return found[1]

    def queue(self, name: str) -> list[Queued]:
        """The jobs of that name that wait or run, and perhaps others. Raises OSError without an answer."""
        rows = (line.split() for line in ask([self.list_command]).splitlines())
        return [
            Queued(row[0].partition(".")[0], row[self.state_column])
            for row in rows
            if len(row) > self.state_column and row[self.state_column] not in self.ended_states
        ]

    def cancel(self, name: str, ids: Iterable[str]) -> None:
        for job in ids:
            with contextlib.suppress(OSError):  # it has ended
                ask([self.cancel_command, job])


class Slurm(Kind):
    job_class, submit_command, cancel_command = "slurm:SLURMJob", "sbatch", "scancel"

    def arguments(self, folder: JobFolder, log: str) -> list[str]:
        """As arguments, these override SBATCH_JOB_NAME and the like. The lease goes by the name."""
        if "\\" in str(folder.path):
            raise InputError(f"Slurm cannot log to {folder.path}. Choose a store without \\ in its path.")
        path = f"{str(folder.path).replace('%', '%%')}/{log}"
        return [f"--job-name={folder.name}", f"--output={path}", f"--error={path}", "--open-mode=append"]

    def queue(self, name: str) -> list[Queued]:
        return squeue(name)

    def cancel(self, name: str, ids: Iterable[str] = ()) -> None:
        """By name, which also finds a job whose submission was interrupted."""
        ask([self.cancel_command, f"--name={name}"])


class PBS(Kind):
    job_class, submit_command, cancel_command = "pbs:PBSJob", "qsub", "qdel"
    list_command, state_column, ended_states = "qstat", 4, ("C", "E", "F")

    def arguments(self, folder: JobFolder, log: str) -> list[str]:
        return ["-j", "oe", "-o", f"{log}.pbs", "-S", "/bin/bash"]


class SGE(Kind):
    job_class, submit_command, cancel_command = "sge:SGEJob", "qsub", "qdel"
    list_command, state_column, ended_states = "qstat", 4, ("Eqw",)

    def options(self, profile: "Profile") -> dict[str, Any]:
        memory = f"mem_free={-(-profile.memory // (profile.cores * 2**20))}M"  # for each slot
        return {"project": profile.account, "walltime": _clock(profile.walltime), "resource_spec": memory}

    def arguments(self, folder: JobFolder, log: str) -> list[str]:
        return ["-o", log, "-S", "/bin/bash"]


class LSF(Kind):
    job_class, submit_command, cancel_command = "lsf:LSFJob", "bsub", "bkill"
    list_command, state_column, ended_states = "bjobs", 2, ("DONE", "EXIT")

    def options(self, profile: "Profile") -> dict[str, Any]:
        hours, minutes = divmod(-(-profile.walltime // 60), 60)
        return {"project": profile.account, "walltime": f"{hours:02}:{minutes:02}"}

    def arguments(self, folder: JobFolder, log: str) -> list[str]:
        return ["-o", log]

    def queue(self, name: str) -> list[Queued]:
        try:
            return super().queue(name)
        except OSError as error:
            if "No unfinished job" in str(error):
                return []
            raise


SLURM = Slurm()
KINDS: dict[str, Kind] = {"slurm": SLURM, "pbs": PBS(), "sge": SGE(), "lsf": LSF()}


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
