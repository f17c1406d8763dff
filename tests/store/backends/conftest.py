import uuid

import pytest

from cvdist.store.backends import bucket
from tests.store.backends.servers import BUCKET, Server


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Server("minio", tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def url(minio, monkeypatch):
    """A new store's address, with the settings to reach it."""
    monkeypatch.setattr(bucket, "BRIEF_SECONDS", 0.5)
    for name, value in minio.settings.items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/my 100% é+/{uuid.uuid4().hex}.zarr"
