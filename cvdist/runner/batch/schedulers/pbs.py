"""PBS Pro, OpenPBS and Torque. An id keeps its server: a bare number may name another job."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from cvdist.runner.batch.folders import JobFolder
from cvdist.runner.batch.schedulers import base
from cvdist.runner.batch.schedulers.base import Queued, Resources, Scheduler, ask, ask_for_each

_GONE = "unknown job id|job has finished|nonexistent job id|invalid for state of job"
_STATES = {"R": base.RUNNING, "H": base.HELD, "S": base.SUSPENDED, "U": base.SUSPENDED}
_ENDED = ("C", "E", "F")


class PBS(Scheduler):
    title, job_class, submit_command = "PBS", "pbs:PBSJob", "qsub"

    def options(self, request: Resources) -> dict[str, Any]:
        """The first `select` in a script wins, so the user's must take the place of dask-jobqueue's."""
        theirs = [line for line in request.directives if re.match(r"-l\s*(\S*,)?select=", line)]
        resources = None if request.memory else f"select=1:ncpus={request.cores}"
        return {
            "account": request.account,
            "walltime": request.clock,
            "resource_spec": theirs[0].removeprefix("-l").strip() if theirs else resources,
            "job_extra_directives": [line for line in request.directives if line not in theirs],
        }

    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        return ["-j", "oe", "-o", f"{log}.pbs", "-S", "/bin/bash"]

    def job_id(self, answer: str) -> str | None:
        found = re.search(r"^(\d+(?:\.\S+)?)\s*$", answer, re.M)
        return found[1] if found else None

    def queue(self, name: str, ids: Sequence[str]) -> list[Queued]:
        """The table cuts a server's name short."""
        whole = {job.partition(".")[0]: job for job in ids}
        rows = map(str.split, ask(["qstat", *ids], harmless=_GONE).splitlines() if ids else [])
        letters = {whole.get(row[0].partition(".")[0]): row[4] for row in rows if len(row) > 4}
        live = {job: letter for job, letter in letters.items() if job and letter not in _ENDED}
        return [Queued(job, _STATES.get(letter, base.PENDING)) for job, letter in live.items()]

    def delete(self, ids: Iterable[str]) -> None:
        ask_for_each(["qdel"], ids, _GONE)
