"""From a summary to a recommendation for one goal."""

from dataclasses import dataclass, field

import pandas as pd

from cvdist.errors import InputError
from cvdist.statistics.optimum import NEAR_SHARE, TIED_ERRORS
from cvdist.statistics.summary import Summary

# How far above the best is as good. G* is unknown, so a risk's margin is a share of the risk itself.
MARGINS = {"mse_refit": NEAR_SHARE, "risk_refit": 0.0025}
USUAL = ("80/20 hold-out", "5-fold", "10-fold", "leave-one-out")
_FAILURES_ALLOWED = 0.01
_IMPORT = "from sklearn.model_selection import"


@dataclass(frozen=True)
class Split:
    """One way to split the table, and how it did."""

    name: str
    scheme: str
    gamma_effective: float
    fits: int  # of all candidates, without the final one
    value: float  # of the goal's statistic
    se: float
    above_best: float  # as a share of the best split's value
    above_best_se: float  # paired
    as_good: bool  # within the goal's margin of the best, or within two paired standard errors
    code: str = field(repr=False)  # Python that defines scikit-learn's `cv`


@dataclass(frozen=True)
class Answer:
    """The advice for one goal."""

    statistic: str
    advised: Split
    holdout: Split | None  # the best hold-out
    splits: tuple[Split, ...] = field(repr=False)  # all that were tried and did not fail
    failed_splits: tuple[str, ...]  # their names
    replications: int
    risk: float  # of the model that is shipped, under the advised split

    def named(self, name: str) -> Split | None:
        return next((split for split in self.splits if split.name == name), None)


@dataclass(frozen=True, repr=False)
class Advice:
    """What `advise` found. Printed, it is the command's text. `choosing` is None for a lone estimator."""

    knowing: Answer
    choosing: Answer | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    summary: Summary
    text: str

    def __repr__(self) -> str:
        return self.text


def answer(summary: Summary, experiment: str, statistic: str) -> Answer:
    candidates = len(summary.experiments[experiment].candidates)
    rows = summary.optimum(statistic).join(summary.details())
    rows = rows[(rows.experiment == experiment) & ((rows.scheme == "kfold") | (rows.gamma >= 0.05))]
    sound = rows.failed <= _FAILURES_ALLOWED * rows.replications
    if not sound.any():
        raise InputError(
            "the estimators fail under every split. Keep the store, and `cvdist status` says why."
        )
    # A value that one replication dominates is unreliable, and wins only where all are.
    best = (
        rows[sound]
        .assign(dominated=summary.dominated(statistic))
        .sort_values(["dominated", statistic])
        .index[0]
    )
    splits = {at: _split(summary, statistic, row, best, candidates) for at, row in rows[sound].iterrows()}
    advised = pick([*splits.values()], MARGINS[statistic])
    holdouts = [split for split in splits.values() if split.scheme == "holdout"]
    return Answer(
        statistic=statistic,
        advised=advised,
        holdout=min(holdouts, key=lambda split: split.value, default=None),
        splits=tuple(splits.values()),
        failed_splits=tuple(_describe(row)[0] for _, row in rows[~sound].iterrows()),
        replications=int(rows.replications.max()),
        risk=float(summary.table.risk_refit[next(at for at in splits if splits[at] is advised)]),
    )


def pick(splits: list[Split], margin: float) -> Split:
    """The cheapest that is clearly within the margin. An unusual split must also beat the usual ones."""
    near = [
        split for split in splits if split.above_best + split.above_best_se <= margin or split.above_best <= 0
    ]
    usual = [split for split in splits if split.name in USUAL[:3] and split.as_good]
    if usual and not any(split in near for split in usual):
        return min(usual, key=lambda split: split.value)
    return min(near, key=lambda split: (split not in usual, split.fits, split.value))


def _split(summary: Summary, statistic: str, row: pd.Series, best: int, candidates: int) -> Split:
    name, fits, code = _describe(row)
    lowest = summary.table[statistic][best] or 1e-300
    above, error = summary.difference(statistic, row.name, best)
    return Split(
        name=name,
        scheme=row.scheme,
        gamma_effective=float(row.gamma_effective),
        fits=fits * candidates,
        value=float(row[statistic]),
        se=float(row[f"{statistic}_se"]),
        above_best=float(above / lowest),
        above_best_se=float(error / lowest),
        as_good=bool(above <= max(MARGINS[statistic] * lowest, TIED_ERRORS * error)),
        code=code,
    )


def _describe(row: pd.Series) -> tuple[str, int, str]:
    """A cell's name, its number of splits, and the same splits in scikit-learn."""
    if row.scheme == "holdout":
        splitter = f"ShuffleSplit(n_splits=1, test_size={row.n_test}, random_state=0)"
        share = round(100 * row.gamma)
        return f"{100 - share}/{share} hold-out", 1, f"{_IMPORT} ShuffleSplit; cv = {splitter}"
    k, splitter = int(row.folds), f"KFold({row.folds}, shuffle=True, random_state=0)"
    if row.gamma_effective > 0.5:
        swapped = f"[(b, a) for a, b in {splitter}.split(range({row.n}))]"
        return f"inverted {k}-fold", k, f"{_IMPORT} KFold; cv = {swapped}"
    if k == row.n:
        return "leave-one-out", k, f"{_IMPORT} LeaveOneOut; cv = LeaveOneOut()"
    return f"{k}-fold", k, f"{_IMPORT} KFold; cv = {splitter}"
