"""The arguments that trees, forests and gradient boosting share, and the training sets of their kernels."""

import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.kernels.trees.records import ENTROPY, FRIEDMAN, GINI, SQUARED_ERROR, Rules, Samples
from cvdist.learners.compiled.arguments import NotCompiled
from cvdist.learners.compiled.sets import Sets, indices
from cvdist.learners.compiled.trees.grown import values_held
from cvdist.learners.compiled.trees.release import installed
from cvdist.learners.seeding import draw_seed

FREE = "max_depth max_features min_samples_leaf min_samples_split min_impurity_decrease random_state"
FIXED: dict[str, list[object]] = {
    "criterion": ["gini", "entropy", "log_loss", "squared_error", "friedman_mse"],
    "categorical_features": [None],
    "ccp_alpha": [0],
    "class_weight": [None],
    "max_leaf_nodes": [None],
    "min_weight_fraction_leaf": [0],
    "monotonic_cst": [None],
    "splitter": ["best"],
}
NO_LIMIT = 2**31 - 1

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY, "friedman_mse": FRIEDMAN}


@dataclass(frozen=True)
class Amount:
    """A count, or a share of a whole. Python takes 1 and 1.0 as equal, so the two are kept apart."""

    value: float
    is_share: bool

    @classmethod
    def read(cls, argument: float) -> "Amount":
        return cls(argument, not isinstance(argument, numbers.Integral))

    def of(self, wholes: Any, rounded: Callable[[Any], Any]) -> np.ndarray:
        """Return the count for each whole, which is at least 1."""
        counts = rounded(self.value * wholes) if self.is_share else np.full(np.shape(wholes), self.value)
        return np.maximum(counts, 1).astype(np.int64)


@dataclass(frozen=True)
class Growth:
    """How one tree grows."""

    criterion: int
    max_depth: int
    max_features: Amount | str
    min_leaf: Amount
    min_split: Amount
    min_decrease: float
    seed: int | None  # None for that of each replication

    @classmethod
    def read(cls, arguments: Mapping[str, Any]) -> "Growth":
        seed = arguments["random_state"]
        if not isinstance(seed, numbers.Integral | None):
            raise NotCompiled("the kernel takes a whole number or None as random_state")
        criterion = _CRITERIA.get(arguments.get("criterion", ""), SQUARED_ERROR)
        tried = arguments["max_features"] or 1.0
        return cls(
            criterion=SQUARED_ERROR if criterion == FRIEDMAN and not installed().has_friedman else criterion,
            max_depth=min(int(arguments["max_depth"] or NO_LIMIT), NO_LIMIT),
            max_features=tried if isinstance(tried, str) else Amount.read(tried),
            min_leaf=Amount.read(arguments["min_samples_leaf"]),
            min_split=Amount.read(arguments["min_samples_split"]),
            min_decrease=float(arguments["min_impurity_decrease"]),
            seed=None if seed is None else int(seed),
        )

    def rules(self, p: int, classes: int) -> Rules:
        release = installed()
        tried = self._inputs_tried(p)
        return Rules(
            self.criterion, classes, self.max_depth, tried, self.min_decrease, release.tie, release.short_run
        )

    def most_leaves(self, rows: int) -> int:
        """Bound the leaves of a tree on that many rows, or on fewer."""
        smallest = 1 if self.min_leaf.is_share else int(self.min_leaf.value)
        return max(min(rows // smallest, 2 ** min(self.max_depth, 31)), 1)

    def values_held(self, sets: Sets, trees: int, width: int) -> int:
        """Bound the memory of one set's trees, in float64."""
        return values_held(trees, self.most_leaves(sets.rows.shape[1]), width)

    def samples(self, sets: Sets, classes: np.ndarray, drawn: np.ndarray) -> tuple[Samples, np.ndarray]:
        """Return the sets for a kernel, and which of them are usable: those that fit in float32."""
        owners, places = np.unique(sets.owners, return_inverse=True)
        data = sets.data[owners]
        with np.errstate(over="ignore"):
            inputs = np.ascontiguousarray(data[..., : sets.p].swapaxes(1, 2), np.float32)
        are_usable = np.isfinite(inputs).all(axis=(1, 2))
        inputs[~are_usable] = 0
        seeds = [
            draw_seed(streams.generator(sets.keys[r])) if self.seed is None else self.seed for r in owners
        ]
        sizes = sets.lengths
        min_leaf = self.min_leaf.of(sizes, np.ceil)
        samples = Samples(
            inputs=inputs,
            orders=np.argsort(inputs).astype(np.int32),
            targets=positions(data[..., sets.p], classes),
            n=data.shape[1],
            owners=indices(places),
            rows=indices(sets.rows),
            sizes=indices(sizes),
            seeds=np.array(seeds, np.int64)[places],
            min_leaf=min_leaf,
            min_split=np.maximum(self.min_split.of(sizes, np.ceil), 2 * min_leaf),
            drawn=indices(drawn),
        )
        return samples, are_usable[places]

    def _inputs_tried(self, p: int) -> int:
        if isinstance(self.max_features, Amount):
            return int(self.max_features.of(p, np.floor))
        return max(int(math.sqrt(p) if self.max_features == "sqrt" else math.log2(p)), 1)


def positions(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return a copy of y, with each class as its position among `classes`."""
    if not len(classes):
        return np.array(y, order="C")
    order = np.argsort(classes)
    return order[np.searchsorted(classes[order], y).clip(max=len(classes) - 1)].astype(float)
