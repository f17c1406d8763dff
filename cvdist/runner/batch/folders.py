"""STORE.jobs/: a folder of scripts, logs and frozen work for each run or submission.

It is beside the store or, for a store in a bucket, in the working folder.
"""

import contextlib
import datetime
import os
import re
import shlex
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
    path: Path

    @classmethod
    def new(cls, store: StoreLike | Backend, scheduler: str, name: str) -> "JobFolder":
        now = datetime.datetime.now(datetime.UTC)
        return cls(_home(backend_at(store)) / f"{now:%Y-%m-%dT%H.%M.%S}_{scheduler}_{name}")

    @property
    def scheduler(self) -> str:
        return self.path.name.split("_")[1]

    @property
    def name(self) -> str:
        """That of all its jobs."""
        return self.path.name.split("_")[2]

    @property
    def private(self) -> Path:
        """What only the jobs read, and only while they last: keys, or frozen work."""
        return self.path / "private"

    @property
    def spare(self) -> "JobFolder":
        """For a run whose nodes cannot see this folder. They can see the user's home at most sites."""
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

    def close(self) -> None:
        for folder in (self, self.spare):
            shutil.rmtree(folder.private, ignore_errors=True)

    def belongs_to(self, backend: Backend) -> bool:
        """It does not where it was copied or moved along with its store: its jobs are the original's."""
        if not _FOLDER.fullmatch(self.path.name):
            return False
        if place := _read(self.path / "store"):
            return place == str(backend)
        # In the folders of the first release, only the scripts say where they were made.
        return any(shlex.quote(str(self.path)).rstrip("'") in _read(file) for file in self.path.glob("*.sh"))

    def note_job(self, job: str) -> None:
        with (self.path / "jobs").open("a", encoding="utf-8") as file:
            print(job, file=file)

    def jobs(self) -> list[str]:
        """The ids of all that were submitted from it."""
        return _read(self.path / "jobs").split()

    def note_cancelled(self, jobs: list[str]) -> None:
        with contextlib.suppress(OSError):
            (self.path / "cancelled").write_text("\n".join(jobs), encoding="utf-8")

    def cancelled(self) -> list[str]:
        """The jobs that `cvdist cancel` ended."""
        return _read(self.path / "cancelled").split()

    def remove(self) -> None:
        for folder in (self, self.spare):
            shutil.rmtree(folder.path, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.path.parent.rmdir()


def job_folders(backend: Backend) -> list[JobFolder]:
    """A store's, oldest first."""
    return [
        folder for folder in map(JobFolder, sorted(_home(backend).glob("*"))) if folder.belongs_to(backend)
    ]


def tail(log: Path, lines: int = 20) -> str:
    """The end of a log, fit for a terminal."""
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
    if root := backend.local:
        return root.parent / f"{root.name}.jobs"
    name = re.sub(r"[^\w.-]", "_", str(backend).rstrip("/").rpartition("/")[2])
    return Path.cwd() / f"{name}.jobs"


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
