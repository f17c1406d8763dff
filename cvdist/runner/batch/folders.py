"""STORE.jobs/, beside the store: a folder of scripts, logs and frozen work for each run or submission."""

import contextlib
import datetime
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cvdist.errors import InputError

CLEAN_END = "cvdist: this job ended cleanly"
SLURM_CANCELLED = "CANCELLED AT"
_FOLDER = re.compile(r"[\d.T-]+_[a-z]+_cvdist-[0-9a-f]{8}")


@dataclass(frozen=True)
class JobFolder:
    path: Path

    @classmethod
    def new(cls, root: Path, scheduler: str, name: str) -> "JobFolder":
        now = datetime.datetime.now(datetime.UTC)
        return cls(_beside(root) / f"{now:%Y-%m-%dT%H.%M.%S}_{scheduler}_{name}")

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

    def create(self) -> None:
        try:
            self.path.mkdir(0o755, parents=True)
            self.private.mkdir(0o700)
        except OSError as error:
            raise InputError(
                f"cannot write to {self.path.parent}: {error.strerror}. Choose another place."
            ) from None

    def close(self) -> None:
        shutil.rmtree(self.private, ignore_errors=True)

    def note_cancelled(self) -> None:
        with contextlib.suppress(OSError):
            (self.path / "cancelled").touch()

    def was_cancelled(self, log_tail: str) -> bool:
        """Whether it was `cvdist cancel` that ended the job with this log."""
        return SLURM_CANCELLED in log_tail and (self.path / "cancelled").exists()

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.path.parent.rmdir()


def job_folders(root: Path) -> list[JobFolder]:
    """A store's, oldest first."""
    return [JobFolder(path) for path in sorted(_beside(root).glob("*")) if _FOLDER.fullmatch(path.name)]


def tail(log: Path, lines: int = 20) -> str:
    """The end of a log, without the characters that would control a terminal."""
    try:
        with log.open("rb") as file:
            file.seek(max(log.stat().st_size - 8000, 0))
            text = file.read(8000).decode(errors="replace")
    except OSError:
        return ""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", "\n".join(text.splitlines()[-lines:]))


@contextlib.contextmanager
def unmade_on_error(folder: Path) -> Iterator[None]:
    """After an error, remove this folder and its parents where they are new and still empty."""
    new = []
    with contextlib.suppress(OSError):
        new = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        yield
    except BaseException:
        for each in new:
            with contextlib.suppress(OSError):
                each.rmdir()
        raise


def _beside(root: Path) -> Path:
    return root.parent / f"{root.name}.jobs"
