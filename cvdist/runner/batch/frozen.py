"""A submission as its jobs see it: all that they need, fixed when it was made."""

import contextlib
import functools
import json
import pickle
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cvdist.errors import InputError, RunError
from cvdist.runner.batch.folders import JobFolder
from cvdist.runner.batch.holding import record_of
from cvdist.runner.batch.profile import Profile
from cvdist.runner.batch.scripts import array_script, follow_up_script
from cvdist.runner.batch.shares import pack
from cvdist.runner.block import Block
from cvdist.runner.work import Work
from cvdist.simulation.recipe import DataFile, Recipe
from cvdist.store.backends import Writer
from cvdist.store.lease import record_jobs

_RELEASE_SECONDS = 120


@dataclass(frozen=True)
class Frozen:
    """One round of it: an array, and the job that follows it."""

    folder: JobFolder
    home: Path  # the working folder at submission
    profile: Profile
    writer: Writer
    work: Work  # its blocks are this round's
    replay: str
    number: int = 1
    continued: int = 0  # how many rounds so far have left blocks missing

    @functools.cached_property
    def blocks(self) -> list[Block]:
        return self.work.blocks

    def with_copies(self) -> "Frozen":
        """With its own copies of the data files."""
        recipes = {
            name: _with_copies(job.recipe, self.folder.private) for name, job in self.work.jobs.items()
        }
        return replace(self, work=self.work.with_recipes(recipes))

    def followed_by(self, missing: list[Block], further: list[Block]) -> "Frozen":
        """The next round. The `further` blocks are those that `until` asks for."""
        jobs = {
            name: replace(job, blocks=[each for each in missing + further if each.series.experiment == name])
            for name, job in self.work.jobs.items()
        }
        work, continued = replace(self.work, jobs=jobs), self.continued + bool(missing)
        return replace(self, work=work, number=self.number + 1, continued=continued)

    def missing(self, blocks: list[Block] | None = None) -> list[Block]:
        return self.work.missing(self.writer.backend, blocks)

    def send(self) -> tuple[str, list[str]]:
        """Queue it. Returns the array's script, and both ids."""
        number, private, elements = self.number, self.folder.private, self.profile.jobs_for(len(self.blocks))
        (private / f"round-{number}.pickle").write_bytes(pickle.dumps(self))
        (private / "blocks.json").write_text(json.dumps([block.key for block in self.blocks]))
        script = array_script(self.profile, self.folder, self.home, number, elements)
        array = self._submit(script, f"round-{number}.sh", "%A_%a.log")
        follow_up = follow_up_script(self.profile, self.folder, self.home, number)
        after = self._submit(follow_up, f"round-{number}-follow-up.sh", "%j.log", array)
        record_jobs(self.writer, record_of(self.folder, [array, after]))
        return script, [array, after]

    def share(self, element: int) -> list[Block]:
        shares = pack([block.seconds for block in self.blocks], self.profile.jobs_for(len(self.blocks)))
        return [self.blocks[position] for position in shares[element]]

    def elect(self) -> bool:
        """True for only one of the elements that end together."""
        with contextlib.suppress(OSError):
            (self.folder.private / "elected").mkdir()
            return True
        return False

    def _submit(self, script: str, file: str, log: str, after: str | None = None) -> str:
        (self.folder.path / file).write_text(script, errors="surrogateescape")
        return self.profile.kind.submit(script, self.folder, log, after)


def release(folder: JobFolder, expected: dict[str, Any]) -> None:
    """Let the jobs begin. They are queued first, so that a rejected one leaves the store as it was."""
    (folder.private / "expected.new").write_text(json.dumps(expected))
    (folder.private / "expected.new").replace(folder.private / "expected.json")


def await_release(folder: JobFolder) -> dict[str, Any] | None:
    """What `release` was given, or None where the submission is over."""
    for _ in range(5 * _RELEASE_SECONDS):
        try:
            return json.loads((folder.private / "expected.json").read_bytes())
        except FileNotFoundError:
            if not folder.private.exists():
                return None
            time.sleep(0.2)
    raise RunError("`cvdist submit` was cut off before it had finished. Submit again.")


def thaw(folder: JobFolder, number: int) -> Frozen:
    """Only a job may call this: it unpickles."""
    return pickle.loads((folder.private / f"round-{number}.pickle").read_bytes())


def includes(folder: JobFolder, blocks: list[Block]) -> bool:
    try:
        return set(json.loads((folder.private / "blocks.json").read_bytes())) >= {
            block.key for block in blocks
        }
    except (OSError, ValueError):
        return False


def _with_copies(recipe: Recipe, folder: Path) -> Recipe:
    files = {}
    for given, file in recipe.files.items():
        copy = folder / file.digest / Path(file.path).name
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(file.path, copy)
        files[given] = DataFile.at(copy)
        if files[given].digest != file.digest:
            raise InputError(f"{file.path} changed while it was being submitted. Submit again.")
    return replace(recipe, files=files)
