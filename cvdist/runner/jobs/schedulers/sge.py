"""Grid Engine. An array's element has the id JOB.TASK, with tasks from 1."""

import math
import re
from collections.abc import Iterable, Sequence
from xml.etree import ElementTree

from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.schedulers import base
from cvdist.runner.jobs.schedulers.base import Arrays, JobOptions, Queued, Resources, Scheduler
from cvdist.runner.jobs.schedulers.commands import ask, ask_for_each

_GONE = "do(es)? not exist|has (deleted|registered)|already in deletion"


class GridEngine(Scheduler):
    title = "Grid Engine"
    job_class = "sge:SGEJob"
    submit_command = "qsub"
    arrays = Arrays("-t 1-{count}", '"$((SGE_TASK_ID - 1))"', '"$JOB_ID.$SGE_TASK_ID"', '"$JOB_ID"')

    def options(self, request: Resources) -> JobOptions:
        asked = re.search(r"(?:^|\s)-pe\s+\S+\s+(\d*)", "\n".join(request.directives))
        slots = int(asked[1] or 1) if asked else 1
        if slots < request.cores:
            raise ValueError(
                f"Grid Engine gives {request.cores} cores only through a parallel environment with as many "
                f'slots. Name your site\'s, as in directives = ["-pe smp {request.cores}"].'
            )
        megabytes_a_slot = math.ceil(request.memory / slots / 2**20)
        return {
            "project": request.account,
            "walltime": request.clock,
            "resource_spec": f"mem_free={megabytes_a_slot}M" if request.memory else None,
            "job_directives_skip": ["-cwd"],
        }

    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        # No path is given, since $HOME and the like would be expanded in it. Scripts open their own logs.
        waiting = ["-hold_jid", after] if after else []
        return ["-N", folder.name, "-o", "/dev/null", "-S", "/bin/bash", *waiting]

    def job_id(self, answer: str) -> str | None:
        found = re.search(r"^(?:Your job(?:-array)? )?(\d+)(?:\.\d+-\d+:\d+)?(?: \(|\s*$)", answer, re.M)
        return found[1] if found else None

    def queue(self, name: str, ids: Sequence[str]) -> list[Queued]:
        # The listing is asked for as XML, since the table cuts names short.
        try:
            listing = ElementTree.fromstring(ask(["qstat", "-g", "d", "-xml"]))
        except ElementTree.ParseError as error:
            raise OSError(f"qstat's answer is not XML: {error}") from None
        ours = (job for job in listing.iter("job_list") if job.findtext("JB_name") == name)
        letters = {_id(job): job.findtext("state", "") for job in ours}
        failing = {job.partition(".")[0] for job, state in letters.items() if "E" in state}
        reasons = {number: _error(number) for number in failing}
        return [_queued(job, state, reasons) for job, state in letters.items() if "d" not in state]

    def delete(self, ids: Iterable[str]) -> None:
        ask_for_each(["qdel"], ids, _GONE)

    def cancel(self, name: str, ids: Sequence[str]) -> None:
        self.delete([name])

    def site(self, ids: Sequence[str]) -> str:
        return ask(["qconf", "-sss"]).strip()


def _id(job: ElementTree.Element) -> str:
    return ".".join(filter(None, [job.findtext("JB_job_number"), job.findtext("tasks")]))


def _queued(job: str, letters: str, reasons: dict[str, str]) -> Queued:
    if "E" in letters:
        return Queued(job, base.STUCK, f"{letters}: {reasons[job.partition('.')[0]]}")
    if set(letters) & set("sST"):
        return Queued(job, base.SUSPENDED)
    if "q" in letters:  # a person's hold has the same letter as a wait for another job
        return Queued(job, base.PENDING, base.DEPENDENCY if "h" in letters else "")
    return Queued(job, base.RUNNING)


def _error(number: str) -> str:
    details = ask(["qstat", "-j", number], harmless=rf"do not exist|^{number}$")
    found = re.search(r"^error reason.*?\]: (?:error: )?(.*)", details, re.M)
    return found[1] if found else f"see `qstat -j {number}`"
