import os
import subprocess
import sys

PROGRAM = """
import numpy as np
from cvdist.kernels.random import derive_many
print(derive_many(np.uint64(0), 0, 1)[0], len(derive_many.stats.cache_misses))
"""
SPLITMIX64_OF_0 = str(0xE220A8397B1DCDAF)


def start(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.Popen(
        [sys.executable, "-c", PROGRAM], env=environment, stdout=subprocess.PIPE, text=True
    )


def test_processes_share_a_cold_cache_and_the_next_does_not_compile(tmp_path):
    cold = [start(tmp_path) for _ in range(3)]
    assert [process.communicate()[0].split()[0] for process in cold] == [SPLITMIX64_OF_0] * 3
    assert start(tmp_path).communicate()[0].split() == [SPLITMIX64_OF_0, "0"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file" / "cache").communicate()[0].split() == [SPLITMIX64_OF_0, "1"]
