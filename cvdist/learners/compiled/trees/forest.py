"""DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier and RandomForestRegressor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvdist.kernels.trees.forest import Forests, fill_forests
from cvdist.kernels.trees.records import Samples, Trees, Work
from cvdist.learners.compiled.arguments import NotCompiled, read_arguments
from cvdist.learners.compiled.base import Twin
from cvdist.learners.compiled.sets import Sets
from cvdist.learners.compiled.trees.grown import Grown
from cvdist.learners.compiled.trees.growth import FIXED, FREE, Amount, Growth
from cvdist.learners.compiled.trees.release import installed
from cvdist.learners.compiled.trees.scaling import tree_twin
from cvdist.learners.expressions import Estimator

_KEPT_WEIGHTS = 1 << 20
_MOST_COARSE_ROWS = 20_000
_FEW_VALUES = 100


@dataclass(frozen=True)
class Forest:
    """A setting is the number of trees. A smaller forest is the first trees of a larger one."""

    growth: Growth
    is_forest: bool  # or else a single tree
    drawn: Amount | None = None  # the rows in each tree's resample, if it has one
    is_balanced: bool = False  # whether a resample draws each class equally often

    def values_held(self, sets: Sets, classes: np.ndarray, settings: Sequence[int]) -> int:
        return self.growth.values_held(sets, max(settings), max(len(classes), 1))

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[int]) -> Grown:
        count = max(settings)
        rounded = np.round if installed().rounds_max_samples else np.floor
        drawn = self.drawn.of(sets.lengths, rounded) if self.drawn else np.zeros(sets.size)
        samples, are_usable = self.growth.samples(sets, classes, drawn)
        rules = self.growth.rules(sets.p, len(classes))
        width = max(len(classes), 1)
        trees = Trees.empty(sets.size * count, self.growth.most_leaves(sets.rows.shape[1]), width)
        room = sets.rows.shape[1]
        forests = Forests(
            trees=count,
            has_seeds=self.is_forest,
            chances=_balanced_chances(samples) if self.is_balanced else np.empty((0, 0)),
            resamples=np.empty((count if count * room <= _KEPT_WEIGHTS else 1, room + 1), np.int32),
        )
        if not len(classes):
            are_usable &= ~_are_long_and_coarse(samples)[samples.owners]
        samples = samples._replace(sizes=np.where(are_usable, samples.sizes, 1))  # so the others cost nothing
        fill_forests(samples, rules, forests, Work.of(samples, rules), trees)
        baselines = np.zeros((sets.size, width))
        baselines[~are_usable] = np.nan
        return Grown(trees, count * np.arange(sets.size), baselines, settings, is_boosted=False)


def _are_long_and_coarse(samples: Samples) -> np.ndarray:
    """Tell which replications have very many rows, and few values in most inputs.

    Regression trees must then sort as scikit-learn's do, and so are no faster.
    """
    if samples.n <= _MOST_COARSE_ROWS:
        return np.zeros(len(samples.inputs), bool)
    some = np.sort(samples.inputs[..., :: samples.n // 1000])
    return np.median(np.count_nonzero(np.diff(some), axis=2), axis=1) < _FEW_VALUES


def _balanced_chances(samples: Samples) -> np.ndarray:
    """Return, by (set, row), the chance of drawing that row or an earlier one."""
    chances = np.ones(samples.rows.shape)
    for s, size in enumerate(samples.sizes):
        codes = samples.targets[samples.owners[s], samples.rows[s, :size]].astype(int)
        counts = np.bincount(codes)
        weights = (size / (len(counts) * counts))[codes]
        sums = np.cumsum(weights / weights.sum())
        chances[s, :size] = sums / sums[-1]
    return chances


def read_tree(estimator: Estimator, scaled: bool) -> Twin:
    return tree_twin(Forest(Growth.read(read_arguments(estimator, FREE, FIXED)), is_forest=False), 1, scaled)


def read_forest(estimator: Estimator, scaled: bool) -> Twin:
    free = f"{FREE} n_estimators bootstrap max_samples oob_score n_jobs verbose warm_start"
    can_balance = installed().draws_by_weight and estimator.bootstrap and estimator.max_samples is None
    fixed = FIXED | {"class_weight": [None, "balanced"] if can_balance else [None]}
    arguments = read_arguments(estimator, free, fixed)
    if not arguments["bootstrap"] and (arguments["max_samples"] or arguments["oob_score"]):
        raise NotCompiled("max_samples and oob_score need bootstrap=True")
    drawn = Amount.read(arguments["max_samples"] or 1.0) if arguments["bootstrap"] else None
    is_balanced = arguments.get("class_weight") == "balanced"
    return tree_twin(
        Forest(Growth.read(arguments), True, drawn, is_balanced), arguments["n_estimators"], scaled
    )
