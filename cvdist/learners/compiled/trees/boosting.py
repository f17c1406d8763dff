"""GradientBoostingClassifier and GradientBoostingRegressor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from cvdist.kernels.trees.boosting import Boosting, fill_boosted
from cvdist.kernels.trees.records import Trees, Work
from cvdist.learners.compiled.arguments import read_arguments
from cvdist.learners.compiled.base import Twin
from cvdist.learners.compiled.sets import Sets
from cvdist.learners.compiled.trees.grown import Grown
from cvdist.learners.compiled.trees.growth import FIXED, FREE, Amount, Growth
from cvdist.learners.compiled.trees.release import installed
from cvdist.learners.compiled.trees.scaling import tree_twin
from cvdist.learners.expressions import Estimator


@dataclass(frozen=True)
class GradientBoosting:
    """A setting is the number of stages. Fewer are the first stages of more."""

    growth: Growth
    learning_rate: float
    subsample: float

    def values_held(self, sets: Sets, classes: np.ndarray, settings: Sequence[int]) -> int:
        return self.growth.values_held(sets, max(settings) * outputs_for(len(classes)), width=1)

    def fit(self, sets: Sets, classes: np.ndarray, settings: Sequence[int]) -> Grown:
        stages = max(settings)
        outputs = outputs_for(len(classes))
        room = sets.rows.shape[1]
        drawn = Amount(self.subsample, is_share=True).of(sets.lengths, np.floor) * (self.subsample < 1)
        samples, are_usable = self.growth.samples(sets, classes, drawn)
        own_rows = zip(samples.owners, samples.rows, samples.sizes, strict=True)
        baselines = np.array(
            [baseline(samples.targets[r, rows[:size]], len(classes)) for r, rows, size in own_rows]
        )
        boosting = Boosting(
            classes=len(classes),
            outputs=outputs,
            stages=stages,
            learning_rate=self.learning_rate,
            by_means=installed().steps_by_means,
            baselines=baselines,
            targets=np.empty(room),
            scores=np.empty(outputs * room),
            gradients=np.empty(outputs * room),
            curvatures=np.empty(outputs * room),
            terms=np.empty(2 * room),
            ends=np.empty(room + 1, np.int64),
        )
        rules = self.growth.rules(sets.p, classes=0)
        trees = Trees.empty(sets.size * stages * outputs, self.growth.most_leaves(room), width=1)
        fill_boosted(samples, rules, boosting, Work.of(samples, rules), trees)
        baselines[~are_usable] = np.nan
        starts = stages * outputs * np.arange(sets.size)
        return Grown(trees, starts, baselines, settings, is_boosted=True, zero_is_positive=len(classes) == 2)


def outputs_for(classes: int) -> int:
    return classes if classes > 2 else 1


def baseline(targets: np.ndarray, classes: int) -> np.ndarray:
    """Return the best constant scores: the mean, the log odds, or the classes' centred log shares."""
    if classes < 2:
        return np.array([targets.mean()])
    shares = np.bincount(targets.astype(int), minlength=classes) / len(targets)
    if classes == 2:
        return logit(shares[1:])
    return np.log(shares / np.exp(np.log(shares).mean()))


def read_boosting(estimator: Estimator, scaled: bool) -> Twin:
    free = f"{FREE} n_estimators learning_rate subsample alpha tol validation_fraction verbose warm_start"
    fixed: dict[str, list[object]] = FIXED | {
        "loss": ["squared_error", "log_loss"],
        "init": [None],
        "n_iter_no_change": [None],
    }
    arguments = read_arguments(estimator, free, fixed)
    kernel = GradientBoosting(
        Growth.read(arguments), float(arguments["learning_rate"]), float(arguments["subsample"])
    )
    return tree_twin(kernel, arguments["n_estimators"], scaled)
