"""What a summary says first."""

import io
import json

import pandas as pd
import pytest

import cvdist
from cvdist.store import summary as stored
from cvdist.store.outdated import Outdated
from tests.support import study


@pytest.fixture
def finished(run, store, quick_trials):
    run(study(schemes=["holdout", "kfold"], gamma=0.5, n=[8, 10], block_size=50), store)
    return store


def test_an_interrupted_store_says_so_first_in_every_format(finished, cli, caplog):
    assert cvdist.summarize(finished).notices == []
    min((finished / "_ledger/blocks/e").iterdir()).unlink()
    notice = "This store is incomplete: 2 of its 4 cells"
    summary = cvdist.summarize(finished)
    assert notice in caplog.text
    assert repr(summary).startswith(notice)
    assert notice in summary._repr_html_().partition("<table")[0]
    for format in ("table", "markdown", "latex"):
        _, output, errors = cli("summary", finished, "--format", format)
        assert output.startswith(notice)
        assert notice not in errors
    for format, read in (("csv", lambda text: pd.read_csv(io.StringIO(text))), ("json", json.loads)):
        _, output, errors = cli("summary", finished, "--format", format)
        assert len(read(output)) == 4
        assert notice in errors


def test_values_that_are_known_to_be_wrong_are_flagged_and_kept(finished, monkeypatch):
    before = cvdist.summarize(finished).table
    faults = [
        Outdated("Its folds were uneven.", frozenset(["kfold"]), ("bias",)),
        Outdated("Its draws have changed.", frozenset(["holdout"])),
    ]
    monkeypatch.setattr(stored, "outdated", lambda layout: faults)
    summary = cvdist.summarize(finished)
    assert summary.table.drop(columns="flags").equals(before.drop(columns="flags"))
    assert summary.table["flags"].str.contains("outdated:bias").equals(before["scheme"] == "kfold")
    (notice,) = summary.notices
    assert all(words in notice for words in ("bias", "kfold", "Its folds were uneven.", "compute it again"))
    assert summary.text().startswith(notice)
