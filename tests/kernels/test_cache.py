"""The cache of compiled kernels. Each import of a toy kernel stands for a new process."""

import errno
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cvdist.kernels import cache, jit

PROGRAM = """
import numpy as np
from cvdist.kernels.random import derive_many
print(derive_many(np.uint64(0), 0, 1)[0], len(derive_many.stats.cache_misses))
"""
SPLITMIX64_OF_0 = str(0xE220A8397B1DCDAF)
TOY = "from cvdist.kernels.jit import kernel\n\n@kernel\ndef halved(x):\n    return x / 2\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(tmp_path, folder):
    """Import a toy kernel anew and check its value. Returns whether it had to be compiled."""

    def compiles(argument=3, place="."):
        file = tmp_path / place / "toy.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text(TOY)
        spec = importlib.util.spec_from_file_location("toy", file)
        module = sys.modules["toy"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        assert module.halved(argument) == argument / 2
        return bool(module.halved.stats.cache_misses)

    yield compiles
    del sys.modules["toy"]


def test_of_processes_that_share_a_cold_cache_only_one_compiles(folder):
    cold = [subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE) for _ in range(3)]
    answers = sorted(process.communicate()[0].decode().split() for process in cold)
    assert answers == [[SPLITMIX64_OF_0, "0"], [SPLITMIX64_OF_0, "0"], [SPLITMIX64_OF_0, "1"]]


def test_each_signature_is_compiled_once_wherever_the_source_is_installed(compiles):
    assert [compiles(3), compiles(0.5), compiles(3), compiles(0.5, "elsewhere")] == [True, True, False, False]


def test_kernels_run_where_no_cache_can_be_made(compiles, folder):
    folder.touch()
    assert [compiles(), compiles()] == [True, True]


def test_kernels_run_where_the_cache_is_full_and_leave_no_scraps(compiles, folder, monkeypatch):
    def fill_up(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert [compiles(), compiles()] == [True, True]
    assert {path.suffix for path in folder.glob("*/*")} == {".lock"}


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-99], lambda old: old[:-1] + b"?"])
def test_a_damaged_entry_is_replaced(compiles, folder, damage):
    compiles()
    (entry,) = (path for path in folder.glob("*/*") if not path.suffix)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_other_options_compile_again(compiles, monkeypatch):
    compiles()
    monkeypatch.setitem(jit._COMMON_OPTIONS, "error_model", "python")
    assert compiles()


@pytest.mark.parametrize("line", ["from cvdist.kernels.simd import x", "from cvdist.kernels import a, simd"])
def test_the_key_covers_imported_kernels_and_not_the_decorator(tmp_path, line):
    (tmp_path / "toy.py").write_text(f"{line}\n{TOY}")
    sources = cache._sources(tmp_path / "toy.py")
    assert Path(jit.__file__).with_name("simd.py").read_text("utf-8") in sources
    assert Path(jit.__file__).read_text("utf-8") not in sources
