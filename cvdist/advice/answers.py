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
LEVEL = 0.95  # of an error bar
GOOD_COVERAGE = 0.93
_FAILURES = 0.01  # the share of replications in which a split may fail, and still be compared
# A simulated table may have fewer rows of a class than the user's, and a metric is then undefined on a fold.
_FAILURES_OF_A_METRIC = 0.1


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
    """A 95% interval around an estimate, and how often it held the error of the final model."""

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
    risk: float  # of the final model, under the advised split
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
    """Recommend the split that makes the statistic low in one experiment."""
    candidates = len(summary.experiments[experiment].candidates)
    cells = _cells(summary, experiment, statistic, setting)
    by_rows = cells[cells.scheme == BY_ROWS]
    cells = cells[cells.scheme != BY_ROWS]
    distinct = cells[~cells.scheme.str.contains(",")].drop_duplicates("name")  # the rest vary the interval
    sound = distinct[distinct.is_sound]
    advisable = sound[setting.can_advise(sound)]
    best = _best(advisable, summary.dominated(statistic), statistic, setting)
    splits = {at: _split(summary, statistic, cell, best, candidates) for at, cell in sound.iterrows()}
    advised = pick([splits[at] for at in advisable.index], MARGINS[statistic])
    advised_at = next(at for at, split in splits.items() if split is advised)
    holdouts = [split for split in splits.values() if split.scheme == "holdout"]
    return Answer(
        statistic=statistic,
        advised=advised,
        holdout=min(holdouts, key=lambda split: split.value, default=None),
        splits=tuple(splits.values()),
        failed_splits=tuple(distinct.name[~distinct.is_sound]),
        replications=int(distinct.replications.max()),
        risk=float(summary.table.risk_refit[advised_at]),
        error_bars=_error_bars(summary, cells[cells.is_sound], advised, advised.fits // candidates),
        by_rows=None if by_rows.empty else float(summary.table.estimate[by_rows.index[0]]),
    )


def pick(splits: list[Split], margin: float) -> Split:
    """Pick the cheapest split that is clearly within the margin. An unusual one must beat the usual ones."""
    near = [
        split for split in splits if split.above_best + split.above_best_se <= margin or split.above_best <= 0
    ]
    usual = [split for split in splits if split.name in USUAL[:3] and split.as_good]
    if usual and not any(split in near for split in usual):
        return min(usual, key=lambda split: split.value)
    return min(near, key=lambda split: (split not in usual, split.fits, split.value))


def _cells(summary: Summary, experiment: str, statistic: str, setting: Setting) -> pd.DataFrame:
    """Return the experiment's rows of the summary, with what the advice needs to know of each split."""
    schemes = summary.experiments[experiment].schemes
    cells = summary.optimum(statistic).join(summary.details())
    cells = cells[cells.experiment == experiment]
    cells = cells.assign(kind=[schemes[label]["scheme"] for label in cells.scheme])
    described = [setting.describe(cell, schemes[cell.scheme]) for _, cell in cells.iterrows()]
    allowed = _FAILURES_OF_A_METRIC if setting.has_metric else _FAILURES
    return cells.assign(
        name=[each.name for each in described],
        fits=[each.fits for each in described],
        code=[each.code for each in described],
        interval=[schemes[label].get("interval") for label in cells.scheme],
        is_sound=cells.failed <= allowed * (cells.replications + cells.failed),
    )


def _best(cells: pd.DataFrame, dominated: pd.Series, statistic: str, setting: Setting) -> int:
    """Find the lowest cell. One that a single replication dominates wins only where all are like that."""
    if cells.empty and setting.has_metric and setting.class_rows:
        raise InputError(
            f"with {counted(min(setting.class_rows), 'row')} of a class, this loss is too often undefined on "
            "a test set. Use --loss brier."
        )
    if cells.empty:
        raise InputError(
            "the estimators fail under every split. Keep the store, and `cvdist status` says why."
        )
    ranked = cells.assign(dominated=dominated[cells.index]).sort_values(["dominated", statistic])
    return int(ranked.index[0])


def _split(summary: Summary, statistic: str, cell: pd.Series, best: int, candidates: int) -> Split:
    lowest = summary.table[statistic][best] or 1e-300
    above, error = summary.difference(statistic, cell.name, best)
    tested_share = (1 - 1 / cell.n) ** cell.n if cell.kind in BOOTSTRAPS else cell.gamma_effective
    return Split(
        name=cell["name"],
        scheme=cell.kind,
        gamma_effective=float(tested_share),
        fits=int(cell.fits) * candidates,
        value=float(cell[statistic]),
        se=float(cell[f"{statistic}_se"]),
        above_best=float(above / lowest),
        above_best_se=float(error / lowest),
        as_good=bool(above <= max(MARGINS[statistic] * lowest, TIED_ERRORS * error)),
        code=cell.code,
    )


def _error_bars(summary: Summary, cells: pd.DataFrame, advised: Split, splits: int) -> tuple[ErrorBar, ...]:
    """Rank the advised split's intervals: those that cover, narrowest first, then the others by coverage."""
    cells = cells.dropna(subset="interval")
    if advised.name == "leave-one-out":  # the most folds that were tried stand in for it
        folds = cells[(cells.scheme == "kfold") & (cells.interval == "rows")]
        own = folds.nsmallest(1, "gamma_effective")
    else:
        own = cells[cells.name == advised.name]
    bars = [
        ErrorBar(
            name=cell.interval,
            split=cell["name"],
            coverage=float(summary.table.coverage[at]),
            coverage_se=float(summary.table.coverage_se[at]),
            width=float(summary.table.width[at]),
            code=_half_width_code(cell.interval, splits, max(cell.gamma_effective, 1 / splits)),
        )
        for at, cell in own.iterrows()
    ]
    return tuple(sorted(bars, key=lambda bar: (-min(bar.coverage, GOOD_COVERAGE), bar.width)))


def _half_width_code(interval: str, splits: int, gamma: float) -> str:
    quantile = (1 + LEVEL) / 2
    if interval == "rows":
        return f"half_width = {ndtri(quantile):.3g} * losses.std(ddof=1) / len(losses) ** 0.5"
    share_of_variance = 1 / splits
    if interval == "corrected":
        share_of_variance += gamma / (1 - gamma)
    return f"half_width = {stdtrit(splits - 1, quantile) * share_of_variance**0.5:.3g} * scores.std(ddof=1)"
