"""A new scheme, output or statistic is one entry in one table."""

from dataclasses import dataclass

import numpy as np
import pytest

import cvdist
from cvdist import words
from cvdist.runner.block import run_block
from cvdist.runner.updating import commit
from cvdist.runner.work import find_work
from cvdist.schemes.data import Splits
from cvdist.schemes.registry import SCHEMES, Scheme
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.outputs import OUTPUTS, Output
from cvdist.statistics.definitions import STATISTICS, Statistic
from cvdist.store.lease import lease
from cvdist.study.load import load_study
from tests.support import study


@dataclass(frozen=True)
class Head(Splitting):
    """Tests on the first rows."""

    kind = "head"

    def rows(self, data):
        rows = np.arange(self.n)[None, None]
        yield Splits(rows[..., self.size :], rows[..., : self.size])


def run_here(asked, store):
    """Workers would not have the toys."""
    work = find_work(load_study(asked), store)
    with lease(store) as writer:
        commit(work, writer)
        for block in work.blocks:
            run_block(block, writer)


def test_a_toy_of_each_reaches_the_store_the_summary_and_a_plot(monkeypatch, store, cli):
    head = Scheme(lambda gamma, n, permutations, gap: Head(n, int(gamma * n), 1))
    excess = Output(lambda sheet: sheet.risk - 1)
    cubed = Statistic("mse", "Cubed excess", "A toy.", term=lambda of: of["excess"] ** 3, needs=("excess",))
    monkeypatch.setitem(SCHEMES, "head", head)
    monkeypatch.setitem(OUTPUTS, "excess", excess)
    monkeypatch.setitem(STATISTICS, "cubed", cubed)
    monkeypatch.setitem(words.STATISTICS, "cubed", words.Wording("Cubed excess", "A toy."))
    run_here(study(schemes=["head", "kfold"], gamma=[0.25, 0.5], replications=20_000), store)

    cube, summary = cvdist.open(store)["e"].to_dataset().compute(scheduler="sync"), cvdist.summarize(store)
    assert cube["excess"].equals(cube["risk"] - 1)
    rows = summary.table.query("scheme == 'head'")
    exact = 15 / np.array([6, 4]) ** 3  # the excess is the square of a mean of 6 or 4 normal rows
    assert (np.abs(rows["cubed"] - exact) < 4 * rows["cubed_se"]).all()
    assert "cubed" in cli("summary", store, "--format", "csv")[1].splitlines()[0].split(",")
    axes = cvdist.plots.figure(cvdist.plots.curves(summary, "cubed", backend="matplotlib")).axes[0]
    assert "Cubed excess" in axes.get_ylabel()
    assert any(np.array_equal(line.get_ydata(), rows["cubed"]) for line in axes.lines)
    assert cvdist.verify(store).ok


def test_a_store_without_a_statistics_sums_leaves_it_empty(monkeypatch, store):
    run_here(study(gamma=0.5), store)
    monkeypatch.setitem(STATISTICS, "twice", Statistic("mse", "Twice", "", term=lambda of: 2 * of["risk"]))
    assert cvdist.summarize(store).table["twice"].isna().all()
    run_here(study(gamma=0.5, n=[8, 10]), store)
    table = cvdist.summarize(store).table.query("n == 10")
    assert table["twice"].tolist() == pytest.approx((2 * table["risk"]).tolist())
