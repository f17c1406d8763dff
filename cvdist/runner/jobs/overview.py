"""The jobs of a store's latest run or submission, from the queue and from their logs."""

import contextlib
from pathlib import Path

from cvdist.runner.jobs.folders import CLEAN_END, JobFolder, tail
from cvdist.runner.jobs.holding import folders_of
from cvdist.runner.jobs.schedulers.registry import SCHEDULERS
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.lease import holder

_LOGS_KEPT = 10


def overview(store: StoreLike | Backend) -> tuple[list[dict[str, str]], list[dict[str, str]]]:
    """List the jobs in the queue, and the latest that neither ended cleanly nor were told to stop."""
    backend = backend_at(store)
    folders = folders_of(backend, holder(backend))
    if not folders:
        return [], []
    folder = max(folders, key=lambda each: (each.created, each.private.exists()))
    logs = _logs(folder)  # first, or a job that starts just now would seem to have failed
    queue = []
    if folder.private.exists():
        try:
            queue = SCHEDULERS[folder.scheduler].queue(folder.name, folder.jobs())
        except OSError:
            return [], []
        if (folder.path / "worker.sh").exists():  # a `run` reports on its own jobs while it lasts
            logs = []
    known = {job.partition("@")[0] for job in (*folder.cancelled(), *(each.id for each in queue))}
    ended = ({"job": log.stem, "log": str(log), "tail": tail(log)} for log in logs if log.stem not in known)
    failed = [job for job in ended if CLEAN_END not in job["tail"]]
    return [job._asdict() for job in queue], failed[-_LOGS_KEPT:]


def _logs(folder: JobFolder) -> list[Path]:
    with contextlib.suppress(OSError):
        logs = (log for log in folder.path.glob("*.log") if log.is_file() and not log.is_symlink())
        return sorted(logs, key=lambda log: log.stat().st_mtime)
    return []
