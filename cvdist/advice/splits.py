"""Which splits suit a table, as entries of a study, and each one's name and line of scikit-learn."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cvdist.models.population.model import Population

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

Entry = dict[str, Any]


class SplitGrid(NamedTuple):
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
FIXED, LEAN = 1, 3


@dataclass(frozen=True)
class Setting:
    """What decides which splits can be used on a table."""

    n: int
    class_rows: tuple[int, ...] = ()
    has_metric: bool = False
    groups: int = 0
    column: str | None = None  # of the groups
    is_stacked: bool = False  # whether hold-outs and leave-one-out cost next to nothing

    @classmethod
    def of(cls, model: Population, column: str | None) -> "Setting":
        data = model.data
        counts = tuple(np.bincount(data.y).tolist()) if model.pool.classes else ()
        groups = 0 if data.groups is None else int(data.groups.max()) + 1
        return cls(len(data.y), counts, model.metric is not None, groups, column, bool(model.score_batch))

    def for_knowing(self, grid: SplitGrid) -> list[Entry]:
        """An interval costs no fits, so each split is tried with all that it can have."""
        entries = []
        for entry in self._cross_validations(self._widened(grid)):
            names = ["rows"] * (not self.has_metric) + ["corrected", "splits"] * (entry["scheme"] == "kfold")
            if not names or (entry["gamma"] == ["loo"] and not self.groups):  # it has a quicker way without
                entries.append(entry)
                continue
            labels = [entry["label"], *(f"{entry['label']}, {name}" for name in names[1:])]
            entries += [
                entry | {"interval": name, "label": its} for name, its in zip(names, labels, strict=True)
            ]
        if self.groups:
            by_rows = {"repeats": 1, "stratify": bool(self.class_rows), "label": BY_ROWS}
            return [*entries, self.usual() | by_rows | {"group": False}]
        rules = [rule for rule in BOOTSTRAPS if grid.resamples and (grid.plus or rule != "632+")]
        return entries + [{"scheme": rule, "resamples": grid.resamples, "label": rule} for rule in rules]

    def for_choosing(self, grid: SplitGrid) -> list[Entry]:
        """Of the default penalties, a tiny design set would favour one for reasons that do not carry over."""
        grid, allowed = self._widened(grid), ["loo", *UP_TO_HALF]
        holdouts, folds = ([g for g in each if g in allowed] for each in (grid.holdouts, grid.folds))
        return self._cross_validations(SplitGrid(holdouts, folds, min(grid.repeats, 5)))

    def usual(self) -> Entry:
        """5-fold, or fewer folds where the classes or the groups allow no more."""
        return self._folds("kfold", [f"1/{min(5, self._most_folds)}"])

    def describe(self, row: pd.Series, scheme: Entry) -> tuple[str, int, str]:
        """A cell's name, its number of fits, and the same splits in scikit-learn."""
        if scheme["scheme"] in BOOTSTRAPS:
            drawn = f"np.random.default_rng(0).integers({self.n}, size=({scheme['resamples']}, {self.n}))"
            code = f"import numpy as np; cv = [(a, np.setdiff1d(range({self.n}), a)) for a in {drawn}]"
            return BOOTSTRAPS[scheme["scheme"]], int(row.fits), code
        kind = "Stratified" * bool(scheme.get("stratify")) + "Group" * bool(self.groups)
        if scheme["scheme"] == "holdout":
            share = round(100 * row.gamma)
            size = min(int(row.gamma * self.groups + 0.5), self.groups - 1) if self.groups else row.n_test
            line = self._line(f"{kind}ShuffleSplit", f"n_splits=1, test_size={size}, random_state=0")
            return f"{100 - share}/{share} hold-out", 1, line
        k = int(row.folds)
        if repeats := scheme.get("repeats"):
            line = self._line(f"Repeated{kind}KFold", f"n_splits={k}, n_repeats={repeats}, random_state=0")
            return f"{repeats}×{k}-fold", repeats * k, line
        if row.gamma_effective > 0.5:
            swapped = f"[(b, a) for a, b in KFold({k}, shuffle=True, random_state=0).split(range({self.n}))]"
            return f"inverted {k}-fold", k, f"{_IMPORT} KFold; cv = {swapped}"
        if k == self.n and self.groups:
            return "leave-one-group-out", self.groups, self._line("LeaveOneGroupOut", "")
        if k == self.n:
            return "leave-one-out", k, self._line("LeaveOneOut", "")
        return f"{k}-fold", k, self._line(f"{kind}KFold", f"{k}, shuffle=True, random_state=0")

    def can_advise(self, cells: pd.DataFrame) -> pd.Series:
        """`cv` alone cannot give a bootstrap's estimate. One test set must show the errors on each class."""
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
        """A simulated table may have fewer rows of a class than this one, so a metric's folds leave room."""
        most = min(self.class_rows) // 2 if self._needs_every_class else max(self.class_rows, default=self.n)
        return max(min(most, self.groups or self.n, self.n - 1), 2)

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
        """A design set that starves a rare class would look precise, since its learner ignores the class."""
        if gamma > 0.5 and (1 - gamma) * min(self.class_rows, default=np.inf) < FEW:
            return False
        return min(gamma, 1 - gamma) * (self.groups or self.n) >= (1 if self.groups else len(self.class_rows))

    def _can_fold(self, gamma: Fraction) -> bool:
        return 1 // gamma <= self._most_folds if gamma <= 0.5 else not (self.class_rows or self.groups)

    def _line(self, splitter: str, arguments: str) -> str:
        passing = f"  # pass groups=data[{self.column!r}] with it" * bool(self.groups)
        return f"{_IMPORT} {splitter}; cv = {splitter}({arguments}){passing}"
