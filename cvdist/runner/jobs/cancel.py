"""Cancelling a store's batch jobs."""

import logging

from cvdist.errors import InputError, RunError
from cvdist.runner.jobs import holding
from cvdist.runner.jobs.folders import JobFolder
from cvdist.runner.jobs.schedulers.base import Scheduler
from cvdist.runner.jobs.schedulers.registry import SCHEDULERS
from cvdist.store.backends import StoreLike, backend_at
from cvdist.store.lease import Holder, Jobs, holder
from cvdist.store.manifest import read_manifest

log = logging.getLogger(__name__)


def cancel(store: StoreLike) -> list[str]:
    """Cancel a store's batch jobs, and return their ids. Finished blocks are kept.

    These are the jobs of `submit`, and any that a killed `run` has left in the queue.
    """
    backend = backend_at(store)
    read_manifest(backend)  # to refuse what is no store
    other = holder(backend, holding.are_alive)
    if isinstance(other, Holder):
        raise InputError(
            f"{backend} is being written by {other}. Stop that with Ctrl-C; it cancels its own jobs."
        )
    folders = [folder for folder in holding.folders_of(backend, other) if folder.private.exists()]
    try:
        ids = [job for folder in folders for job in cancel_folder(folder)]
        if other and other.record:
            ids += _cancel_holder(other, ids)
    except OSError as error:
        raise RunError(f"the jobs were not cancelled: {error}. Try again, on the login node.") from None
    if other:
        other.writer.revoke()  # which also stops a round that was being submitted just now
    return ids


def cancel_folder(folder: JobFolder) -> list[str]:
    """Cancel the jobs of one folder, and return the ids of those that were still in the queue."""
    ids = _cancel(SCHEDULERS[folder.scheduler], folder.name, folder.jobs())
    folder.close()
    folder.note_cancelled(ids)
    return ids


def _cancel_holder(jobs: Jobs, done: list[str]) -> list[str]:
    """Cancel the jobs that the lease names, since their folder may be deleted or out of reach."""
    ids = _cancel(holding.scheduler_of(jobs), jobs.name, holding.ids_of(jobs))
    if not ids and not done and not holding.is_in_view(jobs):
        log.warning("%s are another user's or cluster's. They stay queued, but can write no more.", jobs)
    return [job for job in ids if job not in done]


def _cancel(scheduler: Scheduler, name: str, ids: list[str]) -> list[str]:
    queued = [job.id for job in scheduler.queue(name, ids)]
    if queued:
        scheduler.cancel(name, ids if scheduler.arrays else queued)
    return queued
