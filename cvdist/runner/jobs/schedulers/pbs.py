"""PBS Pro, OpenPBS and Torque. An id keeps its server: a bare number may name another job."""

import math
import re
from collections.abc import Iterable, Sequence

from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.schedulers import base
from cvdist.runner.jobs.schedulers.base import JobOptions, Queued, Resources, Scheduler
from cvdist.runner.jobs.schedulers.commands import ask, ask_for_each

_GONE = "unknown job id|job has finished|nonexistent job id|invalid for state of job"
_STATES = {"R": base.RUNNING, "H": base.HELD, "S": base.SUSPENDED, "U": base.SUSPENDED}
_ENDED = ("C", "E", "F")
# The resources of a whole job, which PBS Pro refuses beside `select`.
_CORES = {"nodes", "ncpus", "procs"}
_MEMORY = {"mem", "pmem", "vmem", "pvmem"}


class PBS(Scheduler):
    title = "PBS"
    job_class = "pbs:PBSJob"
    submit_command = "qsub"

    def options(self, request: Resources) -> JobOptions:
        return {
            "account": request.account,
            "walltime": request.clock,
            "job_extra_directives": [*_resource_directives(request), *request.directives],
            "job_directives_skip": ["-l select="],
        }

    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        return ["-j", "oe", "-o", f"{log}.pbs", "-S", "/bin/bash"]

    def job_id(self, answer: str) -> str | None:
        found = re.search(r"^(\d+(?:\.\S+)?)\s*$", answer, re.M)
        return found[1] if found else None

    def queue(self, name: str, ids: Sequence[str]) -> list[Queued]:
        if not ids:
            return []
        by_number = {job.partition(".")[0]: job for job in ids}  # the table cuts a server's name short
        jobs = []
        for row in map(str.split, ask(["qstat", *ids], harmless=_GONE).splitlines()):
            job = by_number.get(row[0].partition(".")[0]) if len(row) > 4 else None
            if job and row[4] not in _ENDED:
                jobs.append(Queued(job, _STATES.get(row[4], base.PENDING)))
        return jobs

    def delete(self, ids: Iterable[str]) -> None:
        ask_for_each(["qdel"], ids, _GONE)


def _resource_directives(request: Resources) -> list[str]:
    """Ask for the cores and memory that the user's directives do not, in the same syntax as theirs."""
    lists = re.findall(r"""(?:^|\s)-l\s*["']?(\S+)""", "\n".join(request.directives))
    theirs = {item.partition("=")[0] for each in lists for item in each.split(",")}
    if "select" in theirs:
        return []
    ours = []
    if not theirs & _CORES:
        ours.append(f"ncpus={request.cores}")
    if request.memory and not theirs & _MEMORY:
        ours.append(f"mem={math.ceil(request.memory / 2**20)}MB")
    if theirs & (_CORES | _MEMORY):
        return [f"-l {resource}" for resource in ours]
    return ["-l " + ":".join(["select=1", *ours])]
