"""HistGradientBoostingClassifier and HistGradientBoostingRegressor."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cvdist.kernels.learners.vectors import WIDTH, blocks, zeros
from cvdist.kernels.trees.best_first import NODE, Plan, fill_histogram_trees
from cvdist.kernels.trees.histograms import SUMS, Binned, fill_bins
from cvdist.kernels.trees.records import Trees
from cvdist.learners.compiled.arguments import read_arguments
from cvdist.learners.compiled.base import Twin
from cvdist.learners.compiled.sets import Sets
from cvdist.learners.compiled.trees.boosting import baseline, outputs_for
from cvdist.learners.compiled.trees.grown import Grown, values_held
from cvdist.learners.compiled.trees.growth import NO_LIMIT, positions
from cvdist.learners.compiled.trees.release import installed
from cvdist.learners.compiled.trees.scaling import tree_twin
from cvdist.learners.expressions import Estimator

_STOPS_EARLY_ABOVE = 10_000  # rows, unless early_stopping=False
_SAMPLES_BINS_ABOVE = 200_000  # rows
_LARGEST_VALUE = 1e30  # whose gradients fit in float32


@dataclass(frozen=True)
class HistogramBoosting:
    """A setting is the number of stages. Fewer are the first stages of more."""

    learning_rate: float
    penalty: float
    max_leaves: int
    max_depth: int
    min_leaf: int
    max_bins: int
    most_rows: int  # above which scikit-learn draws rows at random

    def values_held(self, sets: Sets, classes: np.ndarray, settings: Sequence[int]) -> int:
        trees = max(settings) * outputs_for(len(classes))
        return values_held(trees, self._most_leaves(sets.rows.shape[1]), width=1)

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[int]) -> Grown:
        plan = self._plan(sets, len(classes), max(settings))
        each = plan.stages * plan.outputs
        leaves = self._most_leaves(sets.rows.shape[1])
        trees = Trees.empty(sets.size * each, leaves, width=1)
        nodes = np.empty(2 * leaves, NODE)
        baselines = np.full((sets.size, plan.outputs), np.nan)
        for s in range(sets.size):
            X, y = sets.one(s)
            if len(y) > self.most_rows or not np.maximum(np.abs(X).max(), np.abs(y).max()) < _LARGEST_VALUE:
                trees.firsts[s * each : (s + 1) * each + 1] = trees.firsts[s * each] + np.arange(each + 1)
                continue
            targets = positions(y, classes)
            baselines[s] = baseline(targets, len(classes))
            plan.targets[: len(y)] = targets
            plan.scores[: plan.outputs * len(y)] = np.repeat(baselines[s], len(y))
            fill_histogram_trees(self._binned(X), plan, nodes, trees, s * each)
        return Grown(
            trees, each * np.arange(sets.size), baselines, settings, is_boosted=True, precision=np.float64
        )

    def _most_leaves(self, rows: int) -> int:
        return max(min(self.max_leaves, rows // self.min_leaf, 2 ** min(self.max_depth, 31)), 1)

    def _plan(self, sets: Sets, classes: int, stages: int) -> Plan:
        room = sets.rows.shape[1]
        outputs = outputs_for(classes)
        leaves = self._most_leaves(room)
        return Plan(
            classes=classes,
            outputs=outputs,
            stages=stages,
            learning_rate=self.learning_rate,
            penalty=self.penalty,
            max_leaves=self.max_leaves,
            max_depth=self.max_depth,
            min_leaf=self.min_leaf,
            most_bins=self.max_bins,
            totals_by_bins=installed().totals_by_bins,
            alternates_rows=installed().alternates_rows,
            targets=np.empty(room),
            scores=np.empty(outputs * room),
            gradients=np.empty(outputs * room),
            curvatures=np.empty(outputs * room),
            rows=np.empty(2 * room + 1, np.int32),
            histograms=zeros(leaves * blocks(sets.p) * min(self.max_bins, room) * SUMS),
            spare=zeros(self.max_bins * SUMS),
            heap=np.empty(leaves + 1, np.int64),
            scratch=zeros(256 // WIDTH),
        )

    def _binned(self, X: np.ndarray) -> Binned:
        size, p = X.shape
        bins = min(self.max_bins, size)
        codes = np.empty((blocks(p), size, WIDTH), np.uint8)
        binned = Binned(size, blocks(p), bins, False, codes, np.empty((blocks(p) * WIDTH, bins)))
        columns = X.T[np.minimum(np.arange(blocks(p) * WIDTH), p - 1)]  # spare lanes repeat the last input
        fewest, most = fill_bins(columns, np.argsort(columns), _quantile_ranks(size, self.max_bins), binned)
        return binned._replace(bins=most, is_one_to_one=fewest == size, edges=binned.edges[:, :most].copy())


@functools.lru_cache(maxsize=64)
def _quantile_ranks(size: int, bins: int) -> np.ndarray:
    """Return, for each edge between bins of equal counts, the two ranks that it lies halfway between."""
    percentiles = np.linspace(0, 100, bins + 1)[1:-1]
    ranks = np.percentile(np.arange(float(size)), percentiles, method=installed().quantile_method)  # type: ignore[call-overload]
    return np.column_stack((np.floor(ranks), np.ceil(ranks))).astype(np.int64)


def read_histogram_boosting(estimator: Estimator, scaled: bool) -> Twin:
    free = """max_iter learning_rate l2_regularization max_leaf_nodes max_depth min_samples_leaf max_bins
        n_iter_no_change quantile random_state scoring tol validation_fraction verbose warm_start"""
    fixed: dict[str, list[object]] = {
        "loss": ["squared_error", "log_loss"],
        "categorical_features": [None, "from_dtype"],
        "class_weight": [None],
        "early_stopping": ["auto", False],
        "interaction_cst": [None],
        "max_features": [1],
        "monotonic_cst": [None],
    }
    arguments = read_arguments(estimator, free, fixed)
    kernel = HistogramBoosting(
        learning_rate=float(arguments["learning_rate"]),
        penalty=float(arguments["l2_regularization"]),
        max_leaves=int(arguments["max_leaf_nodes"] or NO_LIMIT),
        max_depth=int(arguments["max_depth"] or NO_LIMIT),
        min_leaf=int(arguments["min_samples_leaf"]),
        max_bins=int(arguments["max_bins"]),
        most_rows=_STOPS_EARLY_ABOVE if arguments["early_stopping"] else _SAMPLES_BINS_ABOVE,
    )
    return tree_twin(kernel, arguments["max_iter"], scaled)
