"""Made-up cubes on the paper's grid, in which every claim is true until a test doctors them."""

import numpy as np
import pandas as pd

from cvdist.kernels import moments as m
from cvdist.paper.reproduce import study_file
from cvdist.statistics import exact
from cvdist.statistics.part import Part
from cvdist.statistics.summary import About, Summary
from cvdist.statistics.sums import empty_sums
from cvdist.study.cells import cells_at, points_of
from cvdist.study.load import load_study

EXPERIMENTS = load_study(study_file()).experiments
FEATURES = {"mse": m.ERROR, "risk": m.RISK, "risk_refit": m.RISK_REFIT}


def cube(name):
    """A row for each cell. The last candidate is selected with chance `last`, and otherwise the first."""
    experiment = EXPERIMENTS[name]
    rows = pd.DataFrame(
        {"cell": cell, "scheme": cell.scheme, "n": n, "gamma": cell.splitting.gamma_effective, "point": i}
        | {"w0": 0.0, "sigma": 1.0}
        | point
        for n in experiment.n
        for i, point in enumerate(points_of(experiment))
        for cell in cells_at(experiment, n).existing
    )
    theta = rows.w0 * np.sqrt(rows.n) / rows.sigma
    is_location = experiment.model == "location"
    return rows.assign(
        mse=[_mse(*row) for row in zip(rows.scheme, rows.n, rows.gamma, strict=True)],
        risk=1 + rows.gamma,
        risk_refit=_selection_risk(rows, theta) if is_location else 1 + rows.gamma,
        last=theta / (1 + theta) if is_location else 0.5 - rows.gamma / 3,
        replications=32_000_000,
        noise=1e-7,  # each mean's relative standard error
        dominated=False,
        failed=0,
    )


def _mse(scheme, n, gamma):
    if scheme == "holdout":
        return exact.holdout_mse(n, gamma)
    return exact.equal_folds_mse(n, gamma) * (1 if scheme == "kfold" or gamma * n < 1.001 else 0.999999)


def _selection_risk(rows, theta):
    best = np.select(
        [theta < 1, rows.scheme == "holdout", (rows.scheme == "kfold") & (theta < 1.6)],
        [0.96, np.round(theta * 3 - 2) / 25, 0.5],
        0.04,
    )
    return 1.04 + 0.01 * (rows.scheme == "holdout") + 0.1 * np.abs(rows.gamma - best)


def summary_of(name, rows):
    experiment, rng = EXPERIMENTS[name], np.random.default_rng(0)
    candidates = [str(each) for each in experiment.candidates or ["only"]]
    about = About(experiment.model, {}, list(experiment.sweep), candidates, 100, "summary", [], [])
    parts = []
    for _, part in rows.groupby(["n", "point"]):
        point = {key: part[key].iloc[0] for key in experiment.sweep}
        sums = _sums(part, len(candidates), rng)
        parts.append(Part(name, point, list(part.cell), sums, 1.0, min(2, len(candidates) - 1)))
    return Summary({name: about}, parts)


def _sums(part, candidates, rng):
    def column(key):
        return part[key].to_numpy(float)[:, None]

    sums, count = empty_sums(len(part), candidates), column("replications") / m.GROUPS
    sums[:, m.COUNT], sums[:, m.FAILED, :1] = count, column("failed")
    sums[:, m.LOWEST] = sums[:, m.HIGHEST] = 0
    for key, feature in FEATURES.items():
        spread = column(key) * column("noise") * np.sqrt(m.GROUPS)  # of a group's mean
        sums[:, m.MEAN + feature] = column(key) + spread * rng.standard_normal((len(part), m.GROUPS))
        sums[:, m.M2 + feature] = spread**2 * count * (count - 1)
        sums[:, m.LARGEST + feature] = column(key) * (2 + column("dominated") * count * m.GROUPS)
    last = rng.binomial(np.broadcast_to(count.astype(int), (len(part), m.GROUPS)), column("last"))
    sums[:, m.SELECTED] = count - last
    sums[:, m.SELECTED + candidates - 1] += last
    return sums
