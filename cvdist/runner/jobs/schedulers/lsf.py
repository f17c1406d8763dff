"""LSF."""

import math
import re
from collections.abc import Iterable, Sequence

from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.schedulers import base
from cvdist.runner.jobs.schedulers.base import JobOptions, Queued, Resources, Scheduler
from cvdist.runner.jobs.schedulers.commands import ask, ask_for_each

_GONE = "no unfinished job|already finished|no matching job|is not found"
_STATES = {
    "RUN": (base.RUNNING, ""),
    "PSUSP": (base.HELD, ""),
    "USUSP": (base.SUSPENDED, ""),
    "SSUSP": (base.SUSPENDED, ""),
    "UNKWN": (base.SUSPENDED, "UNKWN: its host does not answer"),
    "ZOMBI": (base.STUCK, "ZOMBI: it was killed while its host did not answer"),
}
_ENDED = ("DONE", "EXIT")


class LSF(Scheduler):
    title = "LSF"
    job_class = "lsf:LSFJob"
    submit_command = "bsub"

    def options(self, request: Resources) -> JobOptions:
        hours, minutes = divmod(math.ceil(request.walltime / 60), 60)
        directives = list(request.directives)
        theirs = "\n".join(request.directives)
        # dask-jobqueue's -M only limits memory. Reserving it takes `rusage`, of which LSF merges several.
        if request.memory and not re.search(r"rusage\s*\[[^]]*\bmem\s*=", theirs):
            directives.append(f'-R "rusage[mem={math.ceil(request.memory / 2**20)}MB/host]"')
        skipped = []
        if not request.memory or re.search(r"(^|\s)-M", theirs):
            skipped.append("#BSUB -M")
        if re.search(r"span\s*\[", theirs):
            skipped.append("span[")
        return {
            "project": request.account,
            "walltime": f"{hours:02}:{minutes:02}",
            "job_extra_directives": directives,
            "job_directives_skip": skipped,
        }

    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        return ["-o", log]

    def job_id(self, answer: str) -> str | None:
        found = re.search(r"^Job <(\d+)>", answer, re.M)
        return found[1] if found else None

    def queue(self, name: str, ids: Sequence[str]) -> list[Queued]:
        if not ids:
            return []
        # The columns are asked for, since a site can set others in lsf.conf.
        listing = ask(["bjobs", "-o", "jobid user stat", *ids], harmless=_GONE)
        jobs = []
        for row in map(str.split, listing.splitlines()):
            if len(row) > 2 and row[0] in ids and row[2] not in _ENDED:
                state, reason = _STATES.get(row[2], (base.PENDING, ""))
                jobs.append(Queued(row[0], state, reason))
        return jobs

    def delete(self, ids: Iterable[str]) -> None:
        ask_for_each(["bkill"], ids, _GONE)
