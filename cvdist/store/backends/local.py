"""A store in a folder, written so that a crash, a power cut or a stale worker cannot leave a wrong file.

The lease is the one folder inside `_ledger/lease`. Renaming a folder onto `lease` succeeds only while that is
absent or empty, on network file systems too.

A writer drafts each file beside its place, checks its lease, and renames the draft. Revoking a lease fails
that check and then deletes the drafts, so a writer that stalls after the check has nothing left to rename.
Drafts are not kept in the lease's folder, because a rename across folders can lock the whole of Lustre.
"""

import contextlib
import errno
import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from cvdist.errors import InputError
from cvdist.paths import nearest_existing
from cvdist.store.backends.claims import LeaseClaim, Owner, amended, job_name, lost, silence_since, unwritable
from cvdist.store.backends.disk import make_folder, patiently, read_dated, sync_folder, write_synced

if TYPE_CHECKING:
    from zarr.abc.store import Store

_SLOT = "_ledger/lease"
_OWNER = "owner.json"
_PLACE = "place.json"
_USED = ".used"  # ends the name of a note, in the lease's folder, of a folder that may hold its drafts
_DRAFT = ".draft-"
_APPLE = "._"  # starts what macOS puts beside each file on a drive or share that lacks its attributes
_MISSING = (FileNotFoundError, NotADirectoryError)


@dataclass(frozen=True)
class Folder:
    """The backend of a store on a file system."""

    local: Path

    def __str__(self) -> str:
        return str(self.local)

    def get(self, path: str) -> bytes | None:
        try:
            return patiently((self.local / path).read_bytes)
        except _MISSING:
            return None

    def list(self, folder: str) -> list[str]:
        if self.local.is_file():
            raise InputError(f"{self.local} is a file, and a store is a folder. Choose another path.")
        return [name for name in _names(self.local / folder) if not name.startswith((_DRAFT, _APPLE))]

    def zarr_store(self) -> "Store":
        from zarr.storage import LocalStore

        return LocalStore(self.local, read_only=True)

    def free_bytes(self) -> float:
        return shutil.disk_usage(nearest_existing(self.local)).free

    def claims(self) -> Sequence[LeaseClaim]:
        try:
            return [_read_claim(self.local / _SLOT / token) for token in _names(self.local / _SLOT)]
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
            return [LeaseClaim("")]  # what cannot be read may well be alive

    def claim(self, token: str, owner: Owner) -> bool:
        slot = self.local / _SLOT
        claim = slot.with_name(f"claim-{token}")
        try:
            (claim / token).mkdir(parents=True)
            place = {"folder": str(slot / token), "inode": (claim / token).stat().st_ino}
            (claim / token / _PLACE).write_text(json.dumps(place), encoding="utf-8")
            (claim / token / _OWNER).write_text(json.dumps(owner), encoding="utf-8")
            with contextlib.suppress(OSError):
                slot.rmdir()  # Windows does not rename onto an empty folder
            claim.rename(slot)
        except OSError as error:
            # A quicker run has filled the slot, or has cleared this claim away.
            if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOENT) or _names(slot):
                return False
            raise InputError(
                f"cannot write to {self.local}: {error.strerror}. Choose another place."
            ) from None
        finally:
            shutil.rmtree(claim, ignore_errors=True)
        try:
            for leftover in slot.parent.glob("claim-*"):  # a revocation may be unfinished
                self.writer(leftover.name.removeprefix("claim-")).clear(leftover)
        except OSError as error:
            self.writer(token).revoke()
            raise unwritable(self, error.strerror) from None
        return True

    def writer(self, token: str) -> "FolderWriter":
        return FolderWriter(self, token)


@dataclass(frozen=True)
class FolderWriter:
    """The right to change a store on a file system."""

    backend: Folder
    token: str

    @property
    def name(self) -> str:
        return job_name(self.token)

    def write(self, files: Mapping[str, bytes]) -> None:
        root = self.backend.local
        folders = {str(PurePosixPath(path).parent) for path in files}
        drafts = {path: (root / path).with_name(self._prefix + uuid.uuid4().hex[:12]) for path in files}
        with self._explained():
            try:
                for folder in folders:  # the note first: a revoked writer must not bring back a deleted store
                    patiently(self._note, folder)
                    make_folder(root / folder)
                for path, content in files.items():
                    patiently(write_synced, drafts[path], content)
                patiently(os.utime, self._home / _OWNER)  # the check: no cache can answer for a write
                for path in files:
                    patiently(drafts[path].replace, root / path)
                    del drafts[path]
            finally:
                for draft in drafts.values():
                    with contextlib.suppress(OSError):
                        draft.unlink()
            for folder in folders:
                sync_folder(root / folder)

    def delete(self, paths: Iterable[str]) -> None:
        """Delete files by moving them into the lease's folder, which a stale writer no longer has."""
        with self._explained():
            for path in paths:
                discarded = self._home / uuid.uuid4().hex
                try:
                    patiently((self.backend.local / path).rename, discarded)
                except _MISSING:
                    patiently(os.utime, self._home / _OWNER)
                    continue
                with contextlib.suppress(OSError):
                    discarded.unlink()
                sync_folder((self.backend.local / path).parent)

    def holds(self) -> bool:
        try:
            patiently(os.utime, self._home / _OWNER)
        except OSError:
            return False
        return True

    def amend(self, changes: Owner) -> None:
        with self._explained():
            owner = json.loads(patiently((self._home / _OWNER).read_bytes))
            draft = self._home / uuid.uuid4().hex
            write_synced(draft, json.dumps(amended(owner, changes)).encode())
            patiently(draft.replace, self._home / _OWNER)

    def rest(self) -> None:
        with self._explained():
            (self._home / _resting(read_dated(self._home / _OWNER)[1])).touch()

    def revoke(self) -> None:
        gone = self._home.parent.with_name(f"claim-{self.token}")
        with contextlib.suppress(OSError):
            self._home.rename(gone)
        with contextlib.suppress(OSError):
            self.clear(gone)
            self.clear(self._home)  # a full disk can refuse a rename, and so can Windows
            self._home.parent.rmdir()

    def clear(self, folder: Path) -> None:
        """Remove the lease's folder, wherever that is by now, and its drafts."""
        if folder.is_symlink() or folder.is_file():  # a file manager's doing
            folder.unlink()
        _remove(folder / _OWNER)
        for note in (name for name in _names(folder) if name.endswith(_USED)):
            used = self.backend.local / _noted(folder / note)
            for draft in (name for name in _names(used) if name.startswith(self._prefix)):
                _remove(used / draft)
        shutil.rmtree(folder, ignore_errors=True)

    @property
    def _home(self) -> Path:
        """The lease's folder."""
        return self.backend.local / _SLOT / self.token

    def _note(self, folder: str) -> None:
        """Note that a folder may hold drafts. The note is named by a hash, since a path can be too long."""
        line = f"{folder}\n".encode()
        with (self._home / (hashlib.sha256(line).hexdigest()[:16] + _USED)).open("ab") as note:
            if not note.tell():  # other writers may be adding it too
                note.write(line)

    @property
    def _prefix(self) -> str:
        return f"{_DRAFT}{self.token[:12]}"

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ESTALE) and not self.holds():
                raise lost(self.backend) from None
            raise unwritable(self.backend, error.strerror) from None


def _read_claim(folder: Path) -> LeaseClaim:
    try:
        content, stamp = patiently(read_dated, folder / _OWNER)
    except _MISSING:
        return LeaseClaim(folder.name, silence=float("inf"))
    try:
        owner = dict(json.loads(content)) if re.fullmatch("[0-9a-f]{32}", folder.name) else {}
    except (ValueError, TypeError):
        owner = {}
    silence = silence_since(stamp, lambda: _clock(folder))
    is_resting = (folder / _resting(stamp)).exists()
    return LeaseClaim(folder.name, owner, stamp, silence, _is_copy(folder), is_resting)


def _noted(note: Path) -> str:
    """Read the folder in a note. Another process may have cleared that away, or a crash have spoilt it."""
    try:
        return patiently(note.read_bytes).partition(b"\n")[0].strip(b"\0").decode(errors="replace")
    except _MISSING:
        return ""


def _resting(stamp: float) -> str:
    return f"resting-{stamp!r}"


def _clock(folder: Path) -> float:
    """Read the file server's time or, for one who may only read, our own."""
    try:
        os.utime(folder)
        return folder.stat().st_mtime
    except OSError:
        return time.time()


def _is_copy(folder: Path) -> bool | None:
    """Tell whether a lease's folder was made for another store, or None where that cannot be told.

    Another path alone proves nothing: machines may mount one file system in different places.
    """
    try:
        place = json.loads(patiently((folder / _PLACE).read_bytes))
        original = Path(place["folder"])
        inode = place["inode"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    if original == folder:
        return False
    with contextlib.suppress(OSError):
        if original.parent.parent.exists():
            return not (original.exists() and original.samefile(folder))
        if inode == folder.stat().st_ino:
            return False
    return None


def _names(folder: Path) -> list[str]:
    try:
        return patiently(os.listdir, folder)
    except _MISSING:
        return []


def _remove(path: Path) -> None:
    with contextlib.suppress(*_MISSING):
        patiently(path.unlink)
