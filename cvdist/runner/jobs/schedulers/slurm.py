"""Slurm. A job that went to another cluster, by -M or SLURM_CLUSTERS, has the id NUMBER@CLUSTER."""

import re
from collections.abc import Iterable, Sequence

from cvdist.errors import InputError
from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.schedulers.base import HELD, Arrays, JobOptions, Queued, Resources, Scheduler
from cvdist.runner.jobs.schedulers.commands import ask

# sbatch lets a variable SBATCH_NAME override a script's --name. These options have variables of other names.
_MEMORY = ["MEM_PER_NODE", "MEM_PER_CPU", "MEM_PER_GPU"]  # any of the three would displace another
_VARIABLES = {
    "-A": ["ACCOUNT"],
    "-C": ["CONSTRAINT"],
    "-G": ["GPUS"],
    "-M": ["CLUSTERS"],
    "-m": ["DISTRIBUTION"],
    "-p": ["PARTITION"],
    "-q": ["QOS"],
    "-S": ["CORE_SPEC"],
    "-t": ["TIMELIMIT"],
    "--time": ["TIMELIMIT"],
    "--mem": _MEMORY,
    "--mem-per-cpu": _MEMORY,
    "--mem-per-gpu": _MEMORY,
    "--requeue": ["NO_REQUEUE"],
    "--no-requeue": ["REQUEUE"],
}
_NEVER_WANTED = ["ARRAY_INX", "WAIT"]


class Slurm(Scheduler):
    title = "Slurm"
    job_class = "slurm:SLURMJob"
    submit_command = "sbatch"
    arrays = Arrays("--array=0-{last}", '"$SLURM_ARRAY_TASK_ID"')

    def options(self, request: Resources) -> JobOptions:
        # Slurm takes only one of its ways to ask for memory.
        is_asked = any(re.search(r"--mem(-per-[cg]pu)?[= ]", line) for line in request.directives)
        skipped = ["--mem="] if is_asked or not request.memory else []
        return {"account": request.account, "walltime": request.clock, "job_directives_skip": skipped}

    def overriding_variables(self, script: str) -> set[str]:
        directives = " ".join(re.findall(r"^#SBATCH(.*)", script, re.M))
        names = set(_NEVER_WANTED)
        for option in re.findall(r"\s(--[\w-]+|-\w)", directives):
            names.update(_VARIABLES.get(option, [option.lstrip("-").replace("-", "_").upper()]))
        variables = {f"SBATCH_{name}" for name in names}
        if "CLUSTERS" in names:
            variables.add("SLURM_CLUSTERS")
        return variables

    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        if "\\" in str(folder.path):
            raise InputError(f"Slurm cannot log to {folder.path}. Choose a store without \\ in its path.")
        path = f"{str(folder.path).replace('%', '%%')}/{log}"
        number, _, cluster = (after or "").partition("@")
        waiting = [f"--dependency=afterany:{number}", *_on(cluster)] if after else []
        logging = [f"--output={path}", f"--error={path}", "--open-mode=append"]
        return [f"--job-name={folder.name}", *logging, *waiting]

    def job_id(self, answer: str) -> str | None:
        found = re.search(r"^(?:\D*\bjob )?(\d+)(?:(?: on cluster |;)(\S+))?\s*$", answer, re.M | re.I)
        return "@".join(filter(None, found.groups())) if found else None

    def queue(self, name: str, ids: Sequence[str]) -> list[Queued]:
        command = ["squeue", "--noheader", "--all", "--array", "--format=%i|%T|%r", f"--name={name}"]
        jobs = []
        for cluster in _clusters(ids):
            lines = ask([*command, *_on(cluster)]).splitlines()
            jobs += [_queued(line, cluster) for line in lines if line.count("|") >= 2]
        return [job for job in jobs if job.state != "COMPLETING"]

    def delete(self, ids: Iterable[str]) -> None:
        for job in ids:
            number, _, cluster = job.partition("@")
            ask(["scancel", *_on(cluster), number])

    def cancel(self, name: str, ids: Sequence[str]) -> None:
        for cluster in _clusters(ids):
            ask(["scancel", f"--name={name}", *_on(cluster)])

    def site(self, ids: Sequence[str]) -> str:
        named = ",".join(_clusters(ids))
        if named:
            return named
        found = re.search(r"^ClusterName *= (\S+)", ask(["scontrol", "show", "config"]), re.M)
        return found[1] if found else ""


def _queued(line: str, cluster: str) -> Queued:
    number, state, reason = line.strip().split("|", 2)
    if re.match("JobHeld|.*requeued held", reason, re.I):
        state = HELD
    return Queued(f"{number}@{cluster}" if cluster else number, state, reason.removesuffix("None"))


def _clusters(ids: Sequence[str]) -> list[str]:
    return sorted({job.partition("@")[2] for job in ids}) or [""]


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []
