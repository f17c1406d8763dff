"""Batch jobs on a real Slurm that write to a real MinIO."""

import os
from unittest import mock

import pytest

import cvdist
from tests import support
from tests.runner.jobs.rig import profile, until
from tests.store.backends.servers import BUCKET, KEY, SECRET, Server

STUDY, URL = support.study(n=[10], gamma=0.5, block_size=16), f"s3://{BUCKET}/jobs.zarr"


def assert_no_credential_in(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert ".sh" in {file.suffix for file in files}
    assert not [
        file for file in files if KEY.encode() in (text := file.read_bytes()) or SECRET.encode() in text
    ]


@pytest.mark.slow
def test_submit_and_a_cluster_fill_a_bucket(slurm, folder, store, run, tmp_path, monkeypatch, capsys):
    with Server("minio", tmp_path / "minio") as minio, mock.patch.dict(os.environ, minio.settings):
        slurm.allow_starts(False)
        cvdist.submit(STUDY, URL, profile(jobs=1), replications=40)
        assert_no_credential_in(folder)  # with the frozen work
        monkeypatch.chdir(tmp_path)
        assert len(cvdist.status(URL).queue) == 2
        with pytest.raises(cvdist.InputError, match="cvdist cancel"):
            cvdist.run(STUDY, URL)
        slurm.allow_starts(True)
        until(lambda: not slurm.queued())
        assert cvdist.status(URL).complete and cvdist.status(URL).writer is None

        monkeypatch.chdir(folder)
        with mock.patch("cvdist.runner.jobs.folders.JobFolder.remove"):  # to keep its logs
            cvdist.run(STUDY, URL, cluster=profile(jobs=1))
        assert "themselves" in capsys.readouterr().err
        assert_no_credential_in(folder)
        run(STUDY, store)
        support.assert_same_store(URL, store)
