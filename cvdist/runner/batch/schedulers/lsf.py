"""LSF."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from cvdist.runner.batch.folders import JobFolder
from cvdist.runner.batch.schedulers import base
from cvdist.runner.batch.schedulers.base import Queued, Resources, Scheduler, ask, ask_for_each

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
    title, job_class, submit_command = "LSF", "lsf:LSFJob", "bsub"

    def options(self, request: Resources) -> dict[str, Any]:
        """dask-jobqueue's -M only limits memory. Reserving it takes `rusage`."""
        hours, minutes = divmod(-(-request.walltime // 60), 60)
        directives = list(request.directives)
        if request.memory and not any("rusage" in line for line in directives):
            directives.append(f'-R "rusage[mem={-(-request.memory // 2**20)}MB/host]"')
        return {
            "project": request.account,
            "walltime": f"{hours:02}:{minutes:02}",
            "job_extra_directives": directives,
            "job_directives_skip": [] if request.memory else ["#BSUB -M"],
        }

    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        return ["-o", log]

    def job_id(self, answer: str) -> str | None:
        found = re.search(r"^Job <(\d+)>", answer, re.M)
        return found[1] if found else None

    def queue(self, name: str, ids: Sequence[str]) -> list[Queued]:
        rows = map(str.split, ask(["bjobs", *ids], harmless=_GONE).splitlines() if ids else [])
        live = (row for row in rows if len(row) > 2 and row[0] in ids and row[2] not in _ENDED)
        return [Queued(row[0], *_STATES.get(row[2], (base.PENDING, ""))) for row in live]

    def delete(self, ids: Iterable[str]) -> None:
        ask_for_each(["bkill"], ids, _GONE)
