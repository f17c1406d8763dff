"""Submitted jobs as holders of a store's lease: what the lease records of them, and whether they live."""

import contextlib
import getpass
import re
from pathlib import Path
from typing import Any

from cvdist.runner.batch.folders import JobFolder, job_folders
from cvdist.runner.batch.schedulers import SCHEDULERS
from cvdist.runner.batch.schedulers.base import DEPENDENCY, STUCK, Scheduler
from cvdist.store.backends import Backend
from cvdist.store.lease import LIFETIME_SECONDS, Holder, Jobs

_OUTAGE_SECONDS = 3600  # how long jobs are presumed alive while their scheduler does not answer


def record_of(folder: JobFolder, ids: list[str]) -> dict[str, Any]:
    """`ids` are those of the latest round."""
    record = {"scheduler": folder.scheduler, "ids": ids, "folder": str(folder.path), "user": _user()}
    with contextlib.suppress(OSError):
        record["site"] = SCHEDULERS[folder.scheduler].site(ids)
    return record


def are_alive(jobs: Jobs) -> bool:
    """Whether jobs without a heartbeat still wait in a queue."""
    if is_borrowed(jobs):
        return False
    try:
        queue = scheduler_of(jobs).queue(jobs.name, ids_of(jobs))
        if not queue:
            return not is_in_view(jobs)
    except FileNotFoundError:  # this machine has no such scheduler, so only running jobs show
        return jobs.silence <= LIFETIME_SECONDS
    except OSError:
        return jobs.silence <= _OUTAGE_SECONDS
    # A follow-up waits for ever behind an element that is stuck.
    is_stuck = any(job.state == STUCK for job in queue)
    return not is_stuck or any(job.state != STUCK and job.reason != DEPENDENCY for job in queue)


def is_in_view(jobs: Jobs) -> bool:
    """Whether an empty listing means anything: it is empty for another cluster's or user's jobs too."""
    user, site = jobs.record.get("user"), jobs.record.get("site")
    return (not user or user == _user()) and (not site or site == scheduler_of(jobs).site(ids_of(jobs)))


def is_borrowed(jobs: Jobs) -> bool:
    """Whether this is a copy of a lease of the first release, which does not say whose it is."""
    backend = jobs.writer.backend
    return not jobs.record and all(folder.name != jobs.name for folder in job_folders(backend))


def scheduler_of(jobs: Jobs) -> Scheduler:
    return SCHEDULERS.get(str(jobs.record.get("scheduler")), SCHEDULERS["slurm"])


def ids_of(jobs: Jobs) -> list[str]:
    """A store may come from anyone, so only what looks like an id reaches a command."""
    ids = jobs.record.get("ids")
    return [job for job in map(str, ids if isinstance(ids, list) else []) if re.fullmatch(r"\d[\w.@-]*", job)]


def folders_of(backend: Backend, holder: Holder | Jobs | None) -> list[JobFolder]:
    """A store's, oldest first. That of the jobs which hold a bucket may be in another working folder."""
    folders = job_folders(backend)
    if isinstance(holder, Jobs):
        theirs = JobFolder(Path(str(holder.record.get("folder", ""))))
        if theirs not in folders and theirs.belongs_to(backend):
            folders.append(theirs)
    return [folder for folder in folders if folder.scheduler in SCHEDULERS]


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""
