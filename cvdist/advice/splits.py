"""Which splits suit a table, as entries of a study, and each one's name and line of scikit-learn."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist.advice.table_model import TableModel
from cvdist.metrics.base import RowMetric

UP_TO_HALF = ["1/20", "1/10", "1/5", "1/3", "2/5", "1/2"]
FINE = [*UP_TO_HALF, "3/5", "7/10", "4/5", "9/10"]
_COARSE = ["1/10", "1/5", "2/5", "3/5", "7/10"]
BOOTSTRAPS = {
    "bootstrap": "out-of-bag bootstrap",
    "632": ".632 bootstrap",
    "632+": ".632+ bootstrap",
    "optimism": "optimism bootstrap",
}
BY_ROWS = "by rows"  # the label of the split that ignores the groups
FEW = 10  # rows of a class

_IMPORT = "from sklearn.model_selection import"
_MOST_GROUPS_APART = 30

Entry = dict[str, Any]  # a scheme, as in a study file


class Description(NamedTuple):
    """A split as the advice shows it."""

    name: str
    fits: int  # of one candidate
    code: str  # the same splits in scikit-learn


class SplitGrid(NamedTuple):
    """The ratios, repeats and resamples to try."""

    holdouts: list[str]
    folds: list[str]
    repeats: int = 0
    repeated_folds: int = 5
    resamples: int = 0
    plus: bool = False  # .632+ pairs every row with every other, which can cost more than all the rest


# From the richest to the leanest. `FIXED` serves a given number of replications, and `LEAN` is the last that
# has every family of splits.
GRIDS = (
    SplitGrid(FINE, ["loo", *FINE], 10, 10, 200, plus=True),
    SplitGrid(FINE, ["loo", *FINE], 5, 5, 50, plus=True),
    SplitGrid(FINE, ["loo", *FINE], 5, 5, 50),
    SplitGrid(_COARSE, ["1/10", "1/5"], 3, 5, 25),
    SplitGrid(_COARSE, ["1/10", "1/5"]),
)
FIXED = 1
LEAN = 3


@dataclass(frozen=True)
class Setting:
    """What decides which splits can be used on a table."""

    n: int
    class_rows: tuple[int, ...] = ()
    has_metric: bool = False
    groups: int = 0
    column: str | None = None  # the heading of the groups' column
    is_stacked: bool = False  # whether hold-outs and leave-one-out cost next to nothing

    @classmethod
    def of(cls, model: TableModel) -> "Setting":
        data = model.data
        return cls(
            n=len(data.y),
            class_rows=tuple(np.bincount(data.y).tolist()) if model.pool.classes else (),
            has_metric=not isinstance(model.model.loss, RowMetric),
            groups=0 if data.groups is None else int(data.groups.max()) + 1,
            column=None if data.group_column is None else data.headings[data.group_column],
            is_stacked=bool(model.model.fused),
        )

    def for_knowing(self, grid: SplitGrid) -> list[Entry]:
        """List the schemes to compare for knowing the error."""
        entries = []
        for entry in self._cross_validations(self._widened(grid)):
            entries.extend(self._with_intervals(entry))
        if self.groups:
            by_rows = {"repeats": 1, "stratify": bool(self.class_rows), "group": False, "label": BY_ROWS}
            entries.append(self.usual() | by_rows)
        elif grid.resamples:
            rules = [rule for rule in BOOTSTRAPS if grid.plus or rule != "632+"]
            entries.extend({"scheme": rule, "resamples": grid.resamples, "label": rule} for rule in rules)
        return entries

    def for_choosing(self, grid: SplitGrid) -> list[Entry]:
        """List the schemes to compare for choosing a candidate.

        None tests on most rows: a tiny training set favours a penalty for reasons that do not carry over.
        """
        grid = self._widened(grid)
        holdouts = [gamma for gamma in grid.holdouts if gamma in UP_TO_HALF]
        folds = [gamma for gamma in grid.folds if gamma == "loo" or gamma in UP_TO_HALF]
        return self._cross_validations(SplitGrid(holdouts, folds, min(grid.repeats, 5)))

    def usual(self) -> Entry:
        """Return 5-fold, or fewer folds where the classes or the groups allow no more."""
        return self._folds("kfold", [f"1/{min(5, self._most_folds)}"])

    def describe(self, cell: pd.Series, scheme: Entry) -> Description:
        """Describe the split of a row of the summary."""
        if scheme["scheme"] in BOOTSTRAPS:
            drawn = f"np.random.default_rng(0).integers({self.n}, size=({scheme['resamples']}, {self.n}))"
            code = f"import numpy as np; cv = [(a, np.setdiff1d(range({self.n}), a)) for a in {drawn}]"
            return Description(BOOTSTRAPS[scheme["scheme"]], int(cell.fits), code)
        kind = "Stratified" if scheme.get("stratify") else ""
        if self.groups:
            kind += "Group"
        if scheme["scheme"] == "holdout":
            share = round(100 * cell.gamma)
            size = min(int(cell.gamma * self.groups + 0.5), self.groups - 1) if self.groups else cell.n_test
            line = self._line(f"{kind}ShuffleSplit", f"n_splits=1, test_size={size}, random_state=0")
            return Description(f"{100 - share}/{share} hold-out", 1, line)
        k = int(cell.folds)
        repeats = scheme.get("repeats")
        if repeats:
            line = self._line(f"Repeated{kind}KFold", f"n_splits={k}, n_repeats={repeats}, random_state=0")
            return Description(f"{repeats}×{k}-fold", repeats * k, line)
        if cell.gamma_effective > 0.5:
            swapped = f"[(b, a) for a, b in KFold({k}, shuffle=True, random_state=0).split(range({self.n}))]"
            return Description(f"inverted {k}-fold", k, f"{_IMPORT} KFold; cv = {swapped}")
        if k == self.n and self.groups:
            return Description("leave-one-group-out", self.groups, self._line("LeaveOneGroupOut", ""))
        if k == self.n:
            return Description("leave-one-out", k, self._line("LeaveOneOut", ""))
        return Description(f"{k}-fold", k, self._line(f"{kind}KFold", f"{k}, shuffle=True, random_state=0"))

    def can_advise(self, cells: pd.DataFrame) -> pd.Series:
        """Mark the cells that can be advised.

        `cv` alone cannot give a bootstrap's estimate, and a lone test set must show each class's errors.
        """
        is_thin = cells.gamma_effective * min(self.class_rows, default=np.inf) < FEW
        return ~cells.kind.isin(BOOTSTRAPS) & ~((cells.kind == "holdout") & is_thin)

    @property
    def can_leave_one_out(self) -> bool:
        return not self._needs_every_class and self.groups <= _MOST_GROUPS_APART

    @property
    def _needs_every_class(self) -> bool:
        return self.has_metric and bool(self.class_rows)

    @property
    def _most_folds(self) -> int:
        """The most folds to try. A metric leaves room for a simulated table with fewer rows of a class."""
        most = min(self.class_rows) // 2 if self._needs_every_class else max(self.class_rows, default=self.n)
        return max(min(most, self.groups or self.n, self.n - 1), 2)

    def _with_intervals(self, entry: Entry) -> list[Entry]:
        """Repeat a scheme with each interval that it can have, since an interval costs no fits."""
        if entry["gamma"] == ["loo"] and not self.groups:  # it has a quicker way without
            return [entry]
        intervals = [] if self.has_metric else ["rows"]
        if entry["scheme"] == "kfold":
            intervals += ["corrected", "splits"]
        if not intervals:
            return [entry]
        others = [entry | {"interval": name, "label": f"{entry['label']}, {name}"} for name in intervals[1:]]
        return [entry | {"interval": intervals[0]}, *others]

    def _widened(self, grid: SplitGrid) -> SplitGrid:
        is_cheap = self.is_stacked and grid.repeats
        return grid._replace(holdouts=FINE, folds=["loo", *grid.folds]) if is_cheap else grid

    def _cross_validations(self, grid: SplitGrid) -> list[Entry]:
        stratify = not self.groups and min(self.class_rows, default=0) > 1  # as scikit-learn allows
        ratios = [gamma for gamma in grid.holdouts if self._can_hold_out(Fraction(gamma))]
        holdout = {"scheme": "holdout", "gamma": ratios, "stratify": stratify, "group": bool(self.groups)}
        ratios = [gamma for gamma in grid.folds if gamma != "loo" and self._can_fold(Fraction(gamma))]
        entries = [holdout | {"label": "holdout"}, self._folds("kfold", ratios or self.usual()["gamma"])]
        if "loo" in grid.folds and self.can_leave_one_out:
            entries.append(self._folds("leave-one-out", ["loo"]) | {"stratify": False})
        if grid.repeats and not self.groups:
            ratios = [f"1/{min(grid.repeated_folds, self._most_folds)}"]
            entries.append(self._folds("repeated", ratios) | {"repeats": grid.repeats})
        return [entry for entry in entries if entry["gamma"]]

    def _folds(self, label: str, ratios: list[str]) -> Entry:
        manner = {"stratify": bool(self.class_rows), "group": bool(self.groups)}
        return {"scheme": "kfold", "gamma": ratios, "label": label} | manner

    def _can_hold_out(self, gamma: Fraction) -> bool:
        """Whether to try this ratio. Starving a class would look precise, as the learner then ignores it."""
        if gamma > 0.5 and (1 - gamma) * min(self.class_rows, default=np.inf) < FEW:
            return False
        return min(gamma, 1 - gamma) * (self.groups or self.n) >= (1 if self.groups else len(self.class_rows))

    def _can_fold(self, gamma: Fraction) -> bool:
        if gamma > 0.5:  # inverted, which scikit-learn cannot stratify or group
            return not (self.class_rows or self.groups)
        return 1 // gamma <= self._most_folds

    def _line(self, splitter: str, arguments: str) -> str:
        line = f"{_IMPORT} {splitter}; cv = {splitter}({arguments})"
        return f"{line}  # pass groups=data[{self.column!r}] with it" if self.groups else line
