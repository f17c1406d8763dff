import errno
import os
import shutil
import stat
from pathlib import Path

import pytest

from cvdist import RunError
from cvdist.store.backends import backend_at, disk
from cvdist.store.lease import acquire, lease


def files(store):
    found = (path for path in store.rglob("*") if path.is_file() and "_ledger" not in path.parts)
    return {path.relative_to(store).as_posix(): path.read_bytes() for path in found}


def failing(monkeypatch, module, name, code, when):
    real = getattr(module, name)

    def call(*arguments, **options):
        if when(*arguments):
            raise OSError(code, os.strerror(code))
        return real(*arguments, **options)

    monkeypatch.setattr(module, name, call)


def test_a_folder_that_cannot_be_synced_is_written_to(store, monkeypatch):
    failing(monkeypatch, os, "fsync", errno.EINVAL, lambda file: stat.S_ISDIR(os.fstat(file).st_mode))
    with lease(store) as writer:
        writer.write({"a/b": b"1", "c": b"2"})
        writer.delete(["c", "absent"])
    assert files(store) == {"a/b": b"1"}


@pytest.mark.parametrize("kind", [stat.S_ISDIR, stat.S_ISREG])
def test_a_sync_that_fails_is_an_error(store, monkeypatch, kind):
    failing(monkeypatch, os, "fsync", errno.EIO, lambda file: kind(os.fstat(file).st_mode))
    with lease(store) as writer, pytest.raises(RunError, match="Input/output error"):
        writer.write({"a/b": b"1"})
    assert not files(store)


def test_an_empty_slot_is_taken_where_no_folder_is_renamed_onto_another(store, monkeypatch):
    (store / "_ledger/lease").mkdir(parents=True)
    failing(monkeypatch, os, "rename", errno.EEXIST, lambda _, target: Path(target).exists())
    assert acquire(store).holds()


def test_a_lease_ends_where_its_folder_cannot_be_renamed(store, monkeypatch):
    writer = acquire(store)
    failing(monkeypatch, os, "rename", errno.EACCES, lambda source, _: Path(source).name == writer.token)
    writer.revoke()
    assert not writer.holds() and acquire(store).holds()


@pytest.mark.parametrize("code", [errno.EACCES, errno.ESTALE])
def test_a_reader_or_a_stale_handle_only_delays_a_write(store, monkeypatch, code):
    with lease(store) as writer:
        refusals = [True] * 3
        failing(monkeypatch, os, "replace", code, lambda *_: refusals and refusals.pop())
        writer.write({"a": b"1"})
    assert files(store) == {"a": b"1"} and not refusals


def test_a_lasting_refusal_is_reported(store, monkeypatch):
    monkeypatch.setattr(disk, "_PAUSES", (0, 0))
    failing(monkeypatch, os, "replace", errno.EACCES, lambda *_: True)
    with lease(store) as writer, pytest.raises(RunError, match="Permission denied"):
        writer.write({"a": b"1"})
    assert not files(store)


def test_a_write_renames_nothing_across_folders(store, monkeypatch):
    with lease(store) as writer:
        for name in ("replace", "rename"):
            failing(monkeypatch, os, name, errno.EXDEV, lambda a, b: Path(a).parent != Path(b).parent)
        writer.write({"a/b": b"1", "c": b"2"})
        monkeypatch.undo()
    assert files(store) == {"a/b": b"1", "c": b"2"}


@pytest.mark.parametrize("revocation_ends", [True, False])
@pytest.mark.parametrize(
    ("step", "change"),
    [(step, lambda writer: writer.write({"a/b": b"stale"})) for step in ("utime", "fsync", "replace")]
    + [("rename", lambda writer: writer.delete(["a/b"]))],
)
def test_a_writer_that_stalls_through_a_takeover_changes_nothing(
    store, monkeypatch, step, change, revocation_ends
):
    stale, real = acquire(store), getattr(os, step)
    stale.write({"a/b": b"old"})

    def stall(*arguments):
        monkeypatch.undo()
        if revocation_ends:
            stale.revoke()
        else:  # the revoker is killed after its first step
            (store / "_ledger/lease" / stale.token).rename(store / f"_ledger/claim-{stale.token}")
        acquire(store).write({"a/b": b"new"})
        return real(*arguments)

    monkeypatch.setattr(os, step, stall)
    with pytest.raises(RunError, match="no longer holds"):
        change(stale)
    assert files(store) == {"a/b": b"new"}


def test_the_drafts_of_a_killed_writer_are_hidden_and_then_cleared(store, monkeypatch):
    with lease(store) as writer:
        for name in ("replace", "unlink"):
            failing(monkeypatch, os, name, errno.EIO, lambda *_: True)
        with pytest.raises(RunError):
            writer.write({"a/b": b"1", "c": b"2"})
        monkeypatch.undo()
        assert len(files(store)) == 2 and backend_at(store).list("a") == []
    assert not files(store)


def test_a_stale_writer_does_not_bring_back_a_deleted_store(store):
    writer = acquire(store)
    shutil.rmtree(store)
    with pytest.raises(RunError, match="no longer holds"):
        writer.write({"a/b": b"1"})
    assert not writer.holds() and not store.exists()


def test_a_folder_may_have_the_longest_name(store):
    path = f"_ledger/blocks/{'я' * 127}/a"
    with lease(store) as writer:
        writer.write({path: b"1"})
    assert backend_at(store).get(path) == b"1"


def test_the_companion_files_of_macos_are_not_listed(store):
    with lease(store):
        (store / ".__ledger").touch()
        assert backend_at(store).list("") == ["_ledger"]
