"""A submission as its jobs see it: all that they need, fixed when it was made."""

import contextlib
import functools
import hashlib
import json
import pickle
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path

from cvdist.errors import InputError, RunError
from cvdist.runner.block import Block
from cvdist.runner.bundle import bundles_of
from cvdist.runner.executors.handshake import Environment
from cvdist.runner.jobs.folders import JobFolder, write_private
from cvdist.runner.jobs.holding import record_of
from cvdist.runner.jobs.profile import Profile
from cvdist.runner.jobs.scripts import array_script, follow_up_script
from cvdist.runner.jobs.shares import pack
from cvdist.runner.updating import Review, Reviewer
from cvdist.runner.work import Work
from cvdist.runner.work.missing import unwritten
from cvdist.simulation.recipe import DataFile, Recipe
from cvdist.store.backends import Writer
from cvdist.store.lease import record_jobs

_RELEASE_SECONDS = 120


@dataclass(frozen=True)
class Frozen:
    """One round of a submission: an array job, and the job that follows it."""

    folder: JobFolder
    home: Path  # the working folder at submission
    profile: Profile
    writer: Writer
    work: Work  # its blocks are this round's
    replay: str  # the start of the command that replays a replication, for messages
    number: int = 1
    continued: int = 0  # how many rounds so far have left blocks missing

    @functools.cached_property
    def blocks(self) -> list[Block]:
        return self.work.blocks

    def with_copies(self) -> "Frozen":
        """Copy the data files into the job folder, and return a round that reads the copies."""
        experiments = {
            name: each.with_recipe(_with_copies(each.recipe, self.folder.private))
            for name, each in self.work.experiments.items()
        }
        return replace(self, work=replace(self.work, experiments=experiments))

    def followed_by(self, missing: list[Block], further: list[Block]) -> "Frozen":
        """Make the next round. The `further` blocks are those that `until` asks for."""
        work = self.work.with_blocks(missing + further)
        continued = self.continued + 1 if missing else self.continued
        return replace(self, work=work, number=self.number + 1, continued=continued)

    def missing(self, blocks: list[Block] | None = None) -> list[Block]:
        """Pick those of the round's blocks, or of the given ones, that are not in the store."""
        return unwritten(self.writer.backend, self.blocks if blocks is None else blocks)

    def review(self) -> Review:
        return Reviewer(self.work, self.writer).review()

    def send(self) -> tuple[str, list[str]]:
        """Queue the round. Returns the array's script, and the ids of the array and its follow-up."""
        digest = self._save()
        elements = self.profile.jobs_for(len(bundles_of(self.blocks)))
        script = array_script(self.profile, self.folder, self.home, digest, elements)
        array = self._submit(script, f"round-{self.number}.sh", "%A_%a.log")
        follow_up = follow_up_script(self.profile, self.folder, self.home, digest)
        after = self._submit(follow_up, f"round-{self.number}-follow-up.sh", "%j.log", array)
        record_jobs(self.writer, record_of(self.folder, [array, after]))
        return script, [array, after]

    def share(self, element: int) -> list[Block]:
        """List the blocks of one element of the array. Those that share their fits stay together."""
        bundles = bundles_of(self.blocks)
        shares = pack([bundle.seconds for bundle in bundles], self.profile.jobs_for(len(bundles)))
        return [block for position in shares[element] for block in bundles[position].blocks]

    def elect(self) -> bool:
        """Return True to only one of the elements that end together."""
        with contextlib.suppress(OSError):
            (self.folder.private / "elected").mkdir()
            return True
        return False

    def _save(self) -> str:
        """Write the round where its jobs will find it, and return the digest by which they know it."""
        content = pickle.dumps(self)
        digest = hashlib.sha256(content).hexdigest()
        write_private(self.folder.private / f"{digest}.pickle", content)
        (self.folder.private / "blocks.json").write_text(json.dumps([block.key for block in self.blocks]))
        return digest

    def _submit(self, script: str, file: str, log: str, after: str | None = None) -> str:
        self.folder.write_script(file, script)
        return self.profile.kind.submit(script, self.folder, log, after)


def release(folder: JobFolder, expected: Environment) -> None:
    """Let the jobs begin. They are queued first, so that a rejected one leaves the store as it was."""
    (folder.private / "expected.new").write_text(json.dumps(expected))
    (folder.private / "expected.new").replace(folder.private / "expected.json")


def await_release(folder: JobFolder) -> Environment | None:
    """Wait for `release`, and return what it was given, or None if the submission is over."""
    for _ in range(5 * _RELEASE_SECONDS):
        try:
            return json.loads((folder.private / "expected.json").read_bytes())
        except FileNotFoundError:
            if not folder.private.exists():
                return None
            time.sleep(0.2)
    raise RunError("`cvdist submit` was cut off before it had finished. Submit again.")


def thaw(folder: JobFolder, digest: str) -> Frozen:
    """Load a round, if it is the one that was submitted.

    Unpickling runs code, and others may be able to replace a folder beside a shared store. The digest comes
    from the job's script, which the batch scheduler keeps.
    """
    file = folder.private / f"{digest}.pickle"
    content = file.read_bytes()
    if hashlib.sha256(content).hexdigest() != digest:
        raise RunError(f"{file} has changed since it was submitted. Submit again.")
    return pickle.loads(content)


def includes(folder: JobFolder, blocks: list[Block]) -> bool:
    """Tell whether a folder's latest round has all these blocks."""
    try:
        queued = set(json.loads((folder.private / "blocks.json").read_bytes()))
    except (OSError, ValueError):
        return False
    return all(block.key in queued for block in blocks)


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
