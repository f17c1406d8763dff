"""STORE.jobs/: a folder of scripts, logs and frozen work for each run or submission.

It is beside the store or, for a store in a bucket, in the working folder.
"""

import contextlib
import datetime
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from cvdist.errors import InputError, printable
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.records import LEDGER

CLEAN_END = "cvdist: this job ended cleanly"
SLURM_CANCELLED = "CANCELLED AT"
_FOLDER = re.compile(r"[\d.T-]+_[a-z]+_cvdist-[0-9a-f]{8}")


@dataclass(frozen=True)
class JobFolder:
    """The folder of one run or submission, which is named TIME_SCHEDULER_NAME."""

    path: Path

    @classmethod
    def new(cls, store: StoreLike | Backend, scheduler: str, name: str) -> "JobFolder":
        now = datetime.datetime.now(datetime.UTC)
        return cls(_home(backend_at(store)) / f"{now:%Y-%m-%dT%H.%M.%S}_{scheduler}_{name}")

    @property
    def created(self) -> str:
        """The time at which it was made, as text that sorts."""
        return self.path.name.split("_")[0]

    @property
    def scheduler(self) -> str:
        return self.path.name.split("_")[1]

    @property
    def name(self) -> str:
        """The name that all its jobs have in the queue."""
        return self.path.name.split("_")[2]

    @property
    def private(self) -> Path:
        """The folder for keys and frozen work, which only the user can enter, while the jobs last."""
        return self.path / "private"

    @property
    def spare(self) -> "JobFolder":
        """A folder in the user's home, for a run whose nodes cannot see this one."""
        return JobFolder(platformdirs.user_state_path("cvdist") / "jobs" / self.path.name)

    def create(self, backend: Backend) -> None:
        try:
            self.path.mkdir(0o755, parents=True)
            (self.path / "store").write_bytes(os.fsencode(str(backend)))
            self.private.mkdir(0o700)
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path.parent}: {error.strerror}. Choose another place."
            ) from None

    def keeps_secrets(self) -> bool:
        """Tell whether `private` is closed to others. Some file systems ignore permissions."""
        return not self.private.stat().st_mode & 0o077

    def write_script(self, name: str, script: str) -> None:
        """Keep a copy of a job's script, for the user alone: its prologue may hold a password."""
        write_private(self.path / name, os.fsencode(script))

    def close(self) -> None:
        """Delete what only the jobs needed, and keep the scripts and logs."""
        for folder in (self, self.spare):
            shutil.rmtree(folder.private, ignore_errors=True)

    def belongs_to(self, backend: Backend) -> bool:
        """Tell whether it was made for this store, and not copied or moved along with it."""
        return bool(_FOLDER.fullmatch(self.path.name)) and _read(self.path / "store") == str(backend)

    def note_job(self, job: str) -> None:
        with (self.path / "jobs").open("a", encoding="utf-8") as file:
            print(job, file=file)

    def jobs(self) -> list[str]:
        """List the ids of the jobs that were submitted from it."""
        return _read(self.path / "jobs").split()

    def note_cancelled(self, jobs: list[str]) -> None:
        with contextlib.suppress(OSError):
            (self.path / "cancelled").write_text("\n".join(jobs), encoding="utf-8")

    def cancelled(self) -> list[str]:
        """List the jobs that `cvdist cancel` ended."""
        return _read(self.path / "cancelled").split()

    def remove(self) -> None:
        for folder in (self, self.spare):
            shutil.rmtree(folder.path, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.path.parent.rmdir()


def job_folders(backend: Backend) -> list[JobFolder]:
    """List a store's job folders, oldest first."""
    folders = map(JobFolder, sorted(_home(backend).glob("*")))
    return [folder for folder in folders if folder.belongs_to(backend)]


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only the user can read."""
    path.touch(0o600)
    path.write_bytes(content)


def tail(log: Path, lines: int = 20) -> str:
    """Read the end of a log, fit for a terminal."""
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - 8000, 0))
            text = file.read(8000).decode(errors="replace")
    except OSError:
        return ""
    return printable("\n".join(text.splitlines()[-lines:]), lines=True)


@contextlib.contextmanager
def unmade_on_error(backend: Backend) -> Iterator[None]:
    """After an error, remove a store's folders and their parents where they are new and still empty."""
    new = []
    if backend.local:
        with contextlib.suppress(OSError):
            ledger = backend.local / LEDGER
            new = [each for each in (ledger, *ledger.parents) if not each.exists()]
    try:
        yield
    except BaseException:
        for each in new:
            with contextlib.suppress(OSError):
                each.rmdir()
        raise


def _home(backend: Backend) -> Path:
    if backend.local:
        return backend.local.parent / f"{backend.local.name}.jobs"
    name = re.sub(r"[^\w.-]", "_", str(backend).rstrip("/").rpartition("/")[2])
    return Path.cwd() / f"{name}.jobs"


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
