"""Runs on Dask clusters that others start, each compared with a local run.

    python -m tests.benchmarks.dask_trials [cloud] [mpi]

`cloud` follows deploy/cloud/README.md, with MinIO. `mpi` needs root, dask-mpi, mpi4py and an MPI such as
conda-forge's mpich. MPI's launcher listens on every interface, so it gets a network that has only loopback.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.runner.jobs.rig import until, write_study
from tests.store.backends.servers import BUCKET, Server, free_port
from tests.support import CVDIST, ROOT, assert_same_store, command


@contextlib.contextmanager
def running(*arguments, **options):
    with subprocess.Popen([*map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(psutil.Error):
                for each in psutil.Process(process.pid).children(recursive=True):
                    each.kill()
            process.kill()


def cloud(study):
    """The first half with workers that have the bucket's keys, and the second with workers that have none."""
    node, address = ROOT / "deploy/cloud/node.sh", f"127.0.0.1:{free_port()}"
    subprocess.run([node, "certificate"], check=True, capture_output=True)
    store, keyless = f"s3://{BUCKET}/first.zarr", os.environ | {"WORKERS": "1"}
    run = ["run", study, "-o", store, "--scheduler", f"tls://{address}", "--tls-key", "key.pem"]
    run += ["--tls-ca-file", "certificate.pem", "--tls-cert", "certificate.pem"]
    with Server("minio", "minio") as minio, running(node, "scheduler", address):
        os.environ |= minio.settings
        for settings, count, words in [
            (minio.settings, 25, "themselves"),
            ({}, 40, "hand their blocks back"),
        ]:
            with running(node, "workers", "127.0.0.1", f"tls://{address}", env=keyless | settings):
                result = command(*run, "--replications", count)
            assert result.returncode == 0 and words in result.stderr, result.stderr
        assert_same_store(store, "local.zarr")


def mpi(study):
    alone = [
        "unshare",
        "--net",
        "--uts",
        "sh",
        "-c",
        'ip link set lo up && hostname localhost && exec "$@"',
        "-",
    ]
    ranks = ["mpiexec", "-n", 3, sys.executable, "-m", "dask_mpi.cli", "--scheduler-file", "scheduler.json"]
    ranks += ["--worker-class", "distributed.Worker", "--nthreads", 1, "--interface", "lo", "--no-dashboard"]
    with running(*alone, *ranks) as launcher:
        until(Path("scheduler.json").exists, 600)
        inside = ["nsenter", "--net", "--uts", f"--target={launcher.pid}", *CVDIST]
        subprocess.run([*inside, "run", study, "-o", "mpi.zarr", "--scheduler", "scheduler.json"], check=True)
    assert_same_store("mpi.zarr", "local.zarr")


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (cloud, mpi)}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        study = write_study(Path(folder))
        assert command("run", study, "-o", "local.zarr", "--workers", 1).returncode == 0
        for name in sys.argv[1:] or trials:
            trials[name](study)
            print(f"{name}: bit-identical to a local run", flush=True)
