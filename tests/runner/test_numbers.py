"""Whole runs against closed forms and an independent implementation."""

import numpy as np
import pytest

import cvdist
from tests.support import study

SCHEMES = ["holdout", "kfold", "permutation"]

# From a separate NumPy implementation at N = 25: risk, risk_refit and p_correct, each with its error.
REFERENCE = {
    ("holdout", 0.04, 0.2): [1.03839, 6.06289e-05, 1.04076, 6.7913e-05, 0.505925, 0.000790515],
    ("holdout", 0.28, 0.0): [1.01735, 7.21988e-05, 1.02485, 8.23956e-05, 0.5977, 0.000775331],
    ("holdout", 0.48, 0.4): [1.08728, 0.000120293, 1.07675, 0.000116053, 0.66866, 0.000744235],
    ("holdout", 0.8, 0.2): [1.04847, 0.000106832, 1.04424, 6.66807e-05, 0.35109, 0.000754696],
    ("kfold", 0.04, 0.2): [1.04839, 6.9389e-05, 1.04784, 6.90358e-05, 0.35067, 0.000754488],
    ("kfold", 0.28, 0.0): [1.02507, 9.42946e-05, 1.02327, 8.82711e-05, 0.746648, 0.000687687],
    ("kfold", 0.48, 0.4): [1.08696, 0.000113477, 1.07412, 0.000115335, 0.689843, 0.000731369],
    ("kfold", 0.8, 0.2): [1.05856, 0.000100081, 1.04672, 5.74292e-05, 0.161433, 0.000581748],
    ("permutation", 0.04, 0.2): [1.04867, 0.000142196, 1.04812, 0.000141494, 0.35152, 0.00150982],
    ("permutation", 0.28, 0.0): [1.02238, 0.000198025, 1.02074, 0.000185197, 0.85759, 0.00110513],
    ("permutation", 0.48, 0.4): [1.10362, 0.000199159, 1.08201, 0.000236796, 0.61624, 0.00153783],
    ("permutation", 0.8, 0.2): [1.05998, 0.000224076, 1.0481, 0.000113428, 0.09286, 0.000917812],
}


def test_every_mse_agrees_with_its_closed_form(run, store):
    keys = {"gamma": "all", "schemes": SCHEMES, "params": {"w0": 3, "sigma": 2}, "keep": "summary"}
    run(study(n=[4, 8, 16, 25, 32, 64, 93], replications=40_000, permutations=30, **keys), store)
    summary = cvdist.summarize(store)
    z = (summary.table["mse"] - summary.exact("mse")) / summary.table["mse_se"]
    assert z.notna().sum() == 3 * (3 + 7 + 15 + 24 + 31 + 63 + 92)
    assert z.abs().max() < 4.5


def test_selection_agrees_with_the_reference(run, store):
    keys = {"gamma": [0.04, 0.28, 0.48, 0.8], "schemes": SCHEMES, "sweep": {"w0": [0, 0.2, 0.4]}}
    run(study(n=25, replications=40_000, candidates=["pruned", "full"], **keys), store)
    table = cvdist.summarize(store).table.set_index(["scheme", "gamma", "w0"])
    for cell, numbers in REFERENCE.items():
        row = table.loc[cell]
        for name, (value, se) in zip(
            ["risk", "risk_refit", "p_correct"], np.reshape(numbers, (3, 2)), strict=True
        ):
            assert abs(row[name] - value) < 4.5 * np.hypot(se, row[f"{name}_se"]), (cell, name)
    for w0 in (0, 0.2, 0.4):
        row = table.loc["kfold", 0.04, w0]
        expected = cvdist.exact.loo_selects_full(25, w0)
        assert row["p_selected_1"] == pytest.approx(expected, abs=4.5 * row["p_selected_1_se"])


def test_the_summary_is_of_the_stored_values(run, store):
    run(
        study(replications=1000, block_size=300, candidates=["pruned", "full"], sweep={"w0": [0.5, 0]}), store
    )
    cube = cvdist.open(store)["e"].to_dataset().compute(scheduler="sync")
    for row in cvdist.summarize(store).table.itertuples():
        cell = cube.sel(scheme=row.scheme, n=row.n, gamma=row.gamma, w0=row.w0)
        assert row.mse == pytest.approx(float(((cell.estimate - 1) ** 2).mean()), rel=1e-12)
        assert row.risk_refit == pytest.approx(float(cell.risk_refit.mean()), rel=1e-12)
        assert row.p_correct == float((cell.selected == (row.w0 != 0)).mean())
