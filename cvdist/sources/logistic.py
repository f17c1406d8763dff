"""An event whose log odds are linear in the inputs."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit, ndtr

from cvdist import streams
from cvdist.checks import flag, number
from cvdist.errors import InputError
from cvdist.kernels.draws import normal_rows
from cvdist.metrics.base import Targets
from cvdist.sources.base import Drawn, NormalDrawsSource, Source, Wanted
from cvdist.sources.classes import class_counts, two_classes
from cvdist.sources.inputs import (
    DECAYING,
    RandomInputs,
    by_row,
    checked_share,
    checked_weights,
    input_names,
    named_inputs,
    weighted_sum,
    weights_in_words,
)
from cvdist.sources.strength import solve_logit
from cvdist.task import TWO_CLASSES
from cvdist.truths.base import Rows, Truth
from cvdist.truths.normal import NormalTruth


class Logistic(NormalDrawsSource):
    """y is 1, an event, with the log odds intercept + x′weights.

    The inputs are standard normal, or 0/1. Give the weights and intercept, or the prevalence and the AUC.

    Parameters
    ----------
    weights
        The true weights. With auc, only their proportions count. By default, three ones.
    signal_inputs
        In place of weights: this many inputs, of equal weight.
    noise_inputs
        Further inputs, of weight 0.
    intercept
        The true intercept. By default 0, or what prevalence needs.
    prevalence
        The share of events in the population. The intercept is solved for it.
    auc
        The true model's AUC, or C statistic. The weights are scaled to give it.
    fixed_events
        Whether each sample has exactly round(n × prevalence) events.
    correlation
        Of neighbouring inputs, or of all pairs.
    correlation_pattern
        "decaying", for correlation^|i−j|, or "equal".
    binary_inputs
        The inputs that are 0 or 1, each with its share of ones: { x1 = 0.3 }.
    """

    task = TWO_CLASSES
    knows_probabilities = True
    counts_separation = True
    prevalence: float

    def __init__(
        self,
        wanted: Wanted,
        weights: Sequence[float] | None = None,
        *,
        signal_inputs: int | None = None,
        noise_inputs: int = 0,
        intercept: float | None = None,
        prevalence: float | None = None,
        auc: float | None = None,
        fixed_events: bool = False,
        correlation: float = 0.0,
        correlation_pattern: str = DECAYING,
        binary_inputs: Mapping[str, float] | None = None,
    ) -> None:
        if intercept is not None and prevalence is not None:
            raise InputError("give intercept or prevalence, not both. Each decides the other.")
        given = checked_weights(weights, signal_inputs, noise_inputs)
        self.random = RandomInputs.checked(len(given), correlation, correlation_pattern, binary_inputs)
        self.inputs = named_inputs(input_names(len(given)))
        self.fixed_events = flag("fixed_events", fixed_events)
        solved = solve_logit(
            self.random,
            tuple(given),
            0.0 if intercept is None else number("intercept", intercept),
            None if prevalence is None else checked_share("prevalence", prevalence),
            None if auc is None else number("auc", auc),
        )
        self.weights = solved.scale * given
        self.intercept = solved.intercept
        self.prevalence = solved.prevalence
        self.solved = (
            f"The true model has the prevalence {solved.prevalence:.4g} and the AUC {solved.auc:.4g}, from "
            f"the intercept {round(self.intercept, 9) + 0.0:.4g} and {weights_in_words(self.weights)}."
        )

    def check_n(self, n: int) -> None:
        if self.fixed_events:
            self._counts(n)

    def input_count(self, n: int) -> int:
        return self.random.count

    def normals_needed(self, n: int) -> int:
        return n * (1 + self.random.count)

    def from_normals(self, normals: np.ndarray, n: int) -> Drawn:
        """The draws that decide y come first, so that they are the same for any weights."""
        X = self.random.from_normals(by_row(normals[:, n:], n))
        probabilities = expit(weighted_sum(X, self.weights, self.intercept))
        return Drawn(X, (ndtr(normals[:, :n]) < probabilities).astype(np.int64))

    def sample(self, rng: np.random.Generator, n: int) -> Drawn:
        """Draw a sample. For fixed events, draw until each class has enough rows, and keep its first ones."""
        if not self.fixed_events:
            return super().sample(rng, n)
        y = rng.permutation(np.repeat([0, 1], self._counts(n)))
        X = np.empty((n, self.random.count))
        empty = [np.flatnonzero(y == code) for code in (0, 1)]
        while any(map(len, empty)):
            drawn = super().sample(rng, n)
            for code in (0, 1):
                found = drawn.X[drawn.y == code][: len(empty[code])]
                X[empty[code][: len(found)]] = found
                empty[code] = empty[code][len(found) :]
        return Drawn(X, y)

    def draw_many(self, keys: np.ndarray, n: int) -> Drawn:
        return Source.draw_many(self, keys, n) if self.fixed_events else super().draw_many(keys, n)

    def fresh_rows(self, key: np.uint64, count: int) -> Rows:
        rng = streams.generator(key)
        X = self.random.from_normals(normal_rows(rng, count, self.random.count))
        probabilities = expit(X @ self.weights + self.intercept)
        y = (rng.random(count) < probabilities).astype(np.int64)
        return Rows.all_of(X, drawn=Targets.sure(y), expected=two_classes(probabilities))

    def truths(self, risk_rows: int | None) -> list[Truth]:
        exact = NormalTruth(self.weights, self.intercept, 1.0, self.random.whiten, link="logit")
        sampled = super().truths(risk_rows)
        return [exact, *sampled] if self.random.are_normal else sampled

    def _counts(self, n: int) -> np.ndarray:
        return class_counts(n, np.array([1 - self.prevalence, self.prevalence]))
