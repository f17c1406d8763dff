"""`verify` beside a run that is writing, and with a reader that leaves early."""

import os
import shutil
import subprocess

import pytest

import cvdist
from cvdist.store.backends.local import Folder, FolderWriter
from tests.support import CVDIST, study

pytestmark = pytest.mark.usefixtures("quick_trials")

SHARED = {"schemes": ["holdout"], "block_size": 8}
SMALL = study(gamma=[0.5], replications=12, **SHARED)
LARGE = study(gamma=[0.5, 0.25], replications=20, **SHARED)


def test_a_whole_extension_between_two_reads_is_no_damage(run, store, tmp_path, monkeypatch):
    small, large = tmp_path / "small", tmp_path / "large"
    run(SMALL, small)
    run(LARGE, shutil.copytree(small, large))
    real, reads = Folder.get, []

    def get(self, path):
        reads.append(path)
        if len(reads) == moment:
            store.unlink()
            store.symlink_to(large)
        return real(self, path)

    monkeypatch.setattr(Folder, "get", get)
    moment = 0
    assert cvdist.verify(small).ok
    for moment in range(1, len(reads) + 1, 3):
        store.unlink(missing_ok=True)
        store.symlink_to(small)
        reads.clear()
        assert cvdist.verify(Folder(store)).damaged == [], moment


def test_no_step_of_an_extension_is_damage(run, store, monkeypatch):
    run(SMALL, store)
    real, found = FolderWriter.write, []

    def write(self, files):
        for path, content in files.items():
            real(self, {path: content})
            found.append(cvdist.verify(store).damaged)

    monkeypatch.setattr(FolderWriter, "write", write)
    assert run(LARGE, store).complete
    assert len(found) > 5 and not any(found)


def test_damage_exits_with_1_when_the_reader_has_gone(run, store):
    run(SMALL, store)
    min(store.glob("e/estimate/c.*")).write_bytes(b"damaged")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        done = subprocess.run([*CVDIST, "verify", store], stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "")
