"""Submitted jobs as holders of a store's lease: what the lease records of them, and whether they live."""

import contextlib
import getpass
import re
from pathlib import Path

from cvdist.runner.jobs.folders import JobFolder, job_folders
from cvdist.runner.jobs.schedulers.base import DEPENDENCY, STUCK, Scheduler
from cvdist.runner.jobs.schedulers.registry import SCHEDULERS
from cvdist.store.backends import Backend
from cvdist.store.lease import LIFETIME_SECONDS, Holder, JobRecord, Jobs

_OUTAGE_SECONDS = 3600  # how long jobs are presumed alive while their scheduler does not answer


def record_of(folder: JobFolder, ids: list[str]) -> JobRecord:
    """Describe a submission for its lease, with the ids of its latest round."""
    record = {"scheduler": folder.scheduler, "ids": ids, "folder": str(folder.path), "user": _user()}
    with contextlib.suppress(OSError):
        record["site"] = SCHEDULERS[folder.scheduler].site(ids)
    return record


def are_alive(jobs: Jobs) -> bool:
    """Tell whether jobs without a heartbeat still wait in a queue."""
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
    """Tell whether this user's queue would list the jobs, so that an empty listing means they have ended."""
    user = jobs.record.get("user")
    if user and user != _user():
        return False
    site = jobs.record.get("site")
    return not site or site == scheduler_of(jobs).site(ids_of(jobs))


def scheduler_of(jobs: Jobs) -> Scheduler:
    """Find the jobs' scheduler. Like one that is not installed, an unknown one raises FileNotFoundError."""
    name = str(jobs.record.get("scheduler"))
    if name not in SCHEDULERS:
        raise FileNotFoundError("the lease names no scheduler that cvdist knows")
    return SCHEDULERS[name]


def ids_of(jobs: Jobs) -> list[str]:
    """List the jobs' ids. A store may come from anyone, so only what looks like an id reaches a command."""
    ids = jobs.record.get("ids")
    if not isinstance(ids, list):
        return []
    return [job for job in map(str, ids) if re.fullmatch(r"\d[\w.@-]*", job)]


def folders_of(backend: Backend, holder: Holder | Jobs | None) -> list[JobFolder]:
    """List a store's job folders, with its holder's, which for a bucket may be in another working folder."""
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
