"""Slurm. A job that went to another cluster, by -M or SLURM_CLUSTERS, has the id NUMBER@CLUSTER."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from cvdist.errors import InputError
from cvdist.runner.batch.folders import JobFolder
from cvdist.runner.batch.schedulers.base import HELD, Arrays, Queued, Resources, Scheduler, ask


class Slurm(Scheduler):
    title, job_class, submit_command = "Slurm", "slurm:SLURMJob", "sbatch"
    arrays = Arrays("--array=0-{last}", '"$SLURM_ARRAY_TASK_ID"')

    def options(self, request: Resources) -> dict[str, Any]:
        # Slurm takes only one of its ways to ask for memory.
        is_asked = any(re.search(r"--mem(-per-[cg]pu)?[= ]", line) for line in request.directives)
        skipped = ["--mem="] if is_asked or not request.memory else []
        return {"account": request.account, "walltime": request.clock, "job_directives_skip": skipped}

    def arguments(self, folder: JobFolder, log: str, after: str | None) -> list[str]:
        """As arguments, these override SBATCH_JOB_NAME and the like. The lease goes by the name."""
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
        listing, jobs = ["squeue", "--noheader", "--all", "--array", "--format=%i|%T|%r"], []
        for cluster in _clusters(ids):
            lines = ask([*listing, f"--name={name}", *_on(cluster)]).splitlines()
            for job, state, reason in (line.strip().split("|", 2) for line in lines if line.count("|") >= 2):
                state = HELD if re.match("JobHeld|.*requeued held", reason, re.I) else state
                jobs.append(Queued(f"{job}@{cluster}".rstrip("@"), state, reason.removesuffix("None")))
        return [job for job in jobs if job.state != "COMPLETING"]

    def delete(self, ids: Iterable[str]) -> None:
        for number, _, cluster in (job.partition("@") for job in ids):
            ask(["scancel", *_on(cluster), number])

    def cancel(self, name: str, ids: Sequence[str]) -> None:
        for cluster in _clusters(ids):
            ask(["scancel", f"--name={name}", *_on(cluster)])

    def site(self, ids: Sequence[str]) -> str:
        named = ",".join(_clusters(ids))
        return named or "".join(
            re.findall(r"^ClusterName *= (\S+)", ask(["scontrol", "show", "config"]), re.M)
        )


def _clusters(ids: Sequence[str]) -> list[str]:
    return sorted({job.partition("@")[2] for job in ids}) or [""]


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []
