"""What other disks and other readers of Zarr need of a store."""

import json
from unittest import mock

import pytest

import cvdist
from tests import support

EXPERIMENT = support.study(schemes=["holdout", "kfold"], gamma=0.5)["experiments"]["e"]


def test_names_that_differ_only_in_case_are_refused_and_schemes_are_an_attribute(run, store):
    with pytest.raises(cvdist.InputError, match="share a folder"):
        run({"experiments": {"a": EXPERIMENT, "A": EXPERIMENT}}, store)
    run({"experiments": {"a": EXPERIMENT}}, store)
    with pytest.raises(cvdist.InputError, match="share a folder"):
        run({"experiments": {"A": EXPERIMENT}}, store)
    assert json.loads((store / "a/zarr.json").read_text())["attributes"]["schemes"] == ["holdout", "kfold"]


def test_the_name_of_a_device_is_refused_on_windows(run, store):
    windows = mock.patch("cvdist.runner.work.compatibility.sys", platform="win32")
    with windows, pytest.raises(cvdist.InputError, match="Windows keeps the name 'aux'"):
        run({"experiments": {"aux": EXPERIMENT}}, store)
    assert not store.exists()
