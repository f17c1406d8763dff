"""From a summary to a recommendation for one goal."""

from dataclasses import dataclass, field

import pandas as pd
from scipy.special import ndtri, stdtrit

from cvdist.advice.layout import Passage, as_html
from cvdist.advice.splits import BOOTSTRAPS, BY_ROWS, Setting
from cvdist.errors import InputError, counted
from cvdist.statistics.optimum import NEAR_SHARE, TIED_ERRORS
from cvdist.statistics.summary import Summary

# How far above the best is as good. G* is unknown, so a risk's margin is a share of the risk itself.
MARGINS = {"mse_refit": NEAR_SHARE, "risk_refit": 0.0025}
USUAL = ("80/20 hold-out", "5-fold", "10-fold", "leave-one-out")
LEVEL, NEARLY = 0.95, 0.93  # of an error bar, and the coverage that is as good
# A simulated table may have fewer rows of a class than the user's, and a metric is then undefined on a fold.
_FAILURES_ALLOWED = {False: 0.01, True: 0.1}


@dataclass(frozen=True)
class Split:
    """One way to split the table, and how it did."""

    name: str
    scheme: str
    gamma_effective: float  # for a bootstrap, the share of rows that a resample lacks
    fits: int  # of all candidates, without the final one
    value: float  # of the goal's statistic
    se: float
    above_best: float  # as a share of the best value that could be advised, so a bootstrap's may be below 0
    above_best_se: float  # paired
    as_good: bool  # within the goal's margin of the best, or within two paired standard errors
    code: str = field(repr=False)  # Python that defines scikit-learn's `cv`


@dataclass(frozen=True)
class ErrorBar:
    """A 95% interval around an estimate, and how often it held the error of the model that is shipped."""

    name: str  # as for a scheme's `interval`
    split: str  # the name of the split that it was simulated with
    coverage: float
    coverage_se: float
    width: float
    code: str = field(repr=False)  # Python that defines `half_width`, from `scores` or from `losses`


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
    error_bars: tuple[ErrorBar, ...] = ()  # for the advised split, with the one to report first
    by_rows: float | None = None  # with groups: the mean estimate of a split that ignores them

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
    sizes: pd.DataFrame | None = None  # by the numbers of rows that were asked about
    _parts: tuple[Passage, ...] = field(default=(), compare=False)

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return as_html(self._parts)


def answer(summary: Summary, experiment: str, statistic: str, setting: Setting) -> Answer:
    about, cells = summary.experiments[experiment], summary.optimum(statistic).join(summary.details())
    cells = cells[cells.experiment == experiment]
    cells = cells.assign(kind=[about.schemes[label]["scheme"] for label in cells.scheme])
    described = {at: setting.describe(row, about.schemes[row.scheme]) for at, row in cells.iterrows()}
    cells = cells.assign(name=[name for name, _, _ in described.values()])
    by_rows, cells = cells[cells.scheme == BY_ROWS], cells[cells.scheme != BY_ROWS]
    cells = cells.assign(
        sound=cells.failed <= _FAILURES_ALLOWED[setting.has_metric] * (cells.replications + cells.failed)
    )
    rows = cells[~cells.scheme.str.contains(",")].drop_duplicates("name")  # the rest only vary the interval
    advisable = rows[rows.sound & setting.can_advise(rows)]
    best = _best(advisable, summary.dominated(statistic), statistic, setting)
    splits = {
        at: _split(summary, statistic, row, best, *described[at][1:], len(about.candidates))
        for at, row in rows[rows.sound].iterrows()
    }
    advised = pick([splits[at] for at in advisable.index], MARGINS[statistic])
    holdouts = [split for split in splits.values() if split.scheme == "holdout"]
    return Answer(
        statistic=statistic,
        advised=advised,
        holdout=min(holdouts, key=lambda split: split.value, default=None),
        splits=tuple(splits.values()),
        failed_splits=tuple(rows.name[~rows.sound]),
        replications=int(rows.replications.max()),
        risk=float(summary.table.risk_refit[next(at for at in splits if splits[at] is advised)]),
        error_bars=_error_bars(
            summary, cells[cells.sound], about.schemes, advised, advised.fits // len(about.candidates)
        ),
        by_rows=next((float(summary.table.estimate[at]) for at in by_rows.index), None),
    )


def _best(rows: pd.DataFrame, dominated: pd.Series, statistic: str, setting: Setting) -> int:
    """A value that one replication dominates is unreliable, and wins only where all are."""
    if rows.empty and setting.has_metric and setting.class_rows:
        raise InputError(
            f"with {counted(min(setting.class_rows), 'row')} of a class, this loss is too often undefined on "
            "a test set. Use --loss brier."
        )
    if rows.empty:
        raise InputError(
            "the estimators fail under every split. Keep the store, and `cvdist status` says why."
        )
    return int(rows.assign(dominated=dominated[rows.index]).sort_values(["dominated", statistic]).index[0])


def pick(splits: list[Split], margin: float) -> Split:
    """The cheapest that is clearly within the margin. An unusual split must also beat the usual ones."""
    near = [
        split for split in splits if split.above_best + split.above_best_se <= margin or split.above_best <= 0
    ]
    usual = [split for split in splits if split.name in USUAL[:3] and split.as_good]
    if usual and not any(split in near for split in usual):
        return min(usual, key=lambda split: split.value)
    return min(near, key=lambda split: (split not in usual, split.fits, split.value))


def _split(
    summary: Summary, statistic: str, row: pd.Series, best: int, fits: int, code: str, candidates: int
) -> Split:
    lowest = summary.table[statistic][best] or 1e-300
    above, error = summary.difference(statistic, row.name, best)
    return Split(
        name=row["name"],
        scheme=row.kind,
        gamma_effective=float(row.gamma_effective)
        if row.kind not in BOOTSTRAPS
        else (1 - 1 / row.n) ** row.n,
        fits=fits * candidates,
        value=float(row[statistic]),
        se=float(row[f"{statistic}_se"]),
        above_best=float(above / lowest),
        above_best_se=float(error / lowest),
        as_good=bool(above <= max(MARGINS[statistic] * lowest, TIED_ERRORS * error)),
        code=code,
    )


def _error_bars(
    summary: Summary, cells: pd.DataFrame, schemes: dict[str, dict], advised: Split, splits: int
) -> tuple[ErrorBar, ...]:
    """First those that cover about as they claim, narrowest first; then the others, by their coverage."""
    cells = cells.assign(interval=[schemes[label].get("interval") for label in cells.scheme]).dropna(
        subset="interval"
    )
    own = cells[cells.name == advised.name]
    if advised.name == "leave-one-out":  # the most folds that were tried stand in for it
        folds = cells[(cells.scheme == "kfold") & (cells.interval == "rows")]
        own = folds.nsmallest(1, "gamma_effective")
    bars = [
        ErrorBar(
            row.interval,
            row["name"],
            coverage=float(summary.table.coverage[at]),
            coverage_se=float(summary.table.coverage_se[at]),
            width=float(summary.table.width[at]),
            code=_half_width(row.interval, splits, max(row.gamma_effective, 1 / splits)),
        )
        for at, row in own.iterrows()
    ]
    return tuple(sorted(bars, key=lambda bar: (-min(bar.coverage, NEARLY), bar.width)))


def _half_width(interval: str, splits: int, gamma: float) -> str:
    if interval == "rows":
        return f"half_width = {ndtri((1 + LEVEL) / 2):.3g} * losses.std(ddof=1) / len(losses) ** 0.5"
    share = 1 / splits + (interval == "corrected") * gamma / (1 - gamma)
    return f"half_width = {stdtrit(splits - 1, (1 + LEVEL) / 2) * share**0.5:.3g} * scores.std(ddof=1)"
