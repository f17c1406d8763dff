"""Losses and predictions from the outputs of many fits at once. Each equals its namesake in `losses`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import erf

from cvdist.losses import CERTAIN, Auc, Metric

TINY = float(np.finfo(float).eps)


class Outputs(NamedTuple):
    values: np.ndarray  # (…, output, row), from a `Predictor`
    classes: np.ndarray  # the codes of those that the design sets have
    known: int  # how many classes there are in all
    are_chances: bool

    def chances(self) -> Sequence[np.ndarray]:
        """For each of `classes`."""
        values = self.values
        if len(self.classes) == 1:
            return [np.ones_like(values[..., 0, :])]
        if len(self.classes) == 2 and not self.are_chances:
            second = 1 / (1 + np.exp(np.minimum(-values[..., 0, :], 700)))
            return [1 - second, second]
        each = list(
            np.moveaxis(values if self.are_chances else np.exp(values - values.max(-2, keepdims=True)), -2, 0)
        )
        return each if self.are_chances else [one / whole for whole in [sum(each)] for one in each]

    def choice(self) -> np.ndarray:
        """The predicted class's position in `classes`."""
        if len(self.classes) != 2:
            return self.values.argmax(axis=-2)
        return self.values[..., -1, :] > (self.values[..., 0, :] if self.are_chances else 0)

    def errors(self, loss: str, y: np.ndarray, noise: float = 0.0) -> np.ndarray:
        """A regression's loss at each row, expected over normal noise of that deviation about y."""
        bias = self.values[..., 0, :] - y
        if loss == "squared":
            return np.add(np.square(bias, out=bias), noise * noise, out=bias)
        return mean_absolute(bias, noise) if noise else np.abs(bias, out=bias)

    def losses(self, loss: str, truth: Sequence[np.ndarray]) -> np.ndarray:
        """The expected loss at each row, where `truth` is its chance of being of each of `classes`."""
        if loss == "zero_one":
            choice = self.choice()
            if len(truth) == 2:
                return choice * (truth[0] - truth[1]) + (1 - truth[0])
            return np.asarray(1 - sum((choice == k) * each for k, each in enumerate(truth)))
        pairs, unseen = zip(truth, self.chances(), strict=True), 1 - sum(truth)
        if loss == "log":
            return np.asarray(
                -sum(t * np.log(np.clip(p, TINY, 1 - TINY)) for t, p in pairs) - unseen * np.log(TINY)
            )
        squares = sum(t * (1 - p) ** 2 + (1 - t) * p**2 for t, p in pairs) + unseen
        return np.asarray(squares / 2 if self.known == 2 else squares)

    def predicted(self, metric: Metric) -> np.ndarray:
        """What `metric.predict` gives: (…, row), or (…, row, class)."""
        first, codes = self.values[..., 0, :], self.classes.astype(int)
        if not len(codes):
            return first
        if isinstance(metric, Auc) and not self.are_chances:
            return (1.0 if codes[-1] else -1.0) * (np.full_like(first, CERTAIN) if len(codes) == 1 else first)
        if not (isinstance(metric, Auc) or getattr(metric, "takes_probabilities", False)):
            return self.classes[self.choice().astype(int)]
        found = np.zeros((*first.shape, self.known))
        found[..., codes] = np.stack(self.chances(), axis=-1)
        return found[..., 1] if self.known == 2 else found


def mean_absolute(mean: Any, deviation: Any) -> np.ndarray:
    """E|Z| for Z ~ N(mean, deviation²)."""
    z = mean / (deviation * np.sqrt(2))
    return deviation * np.sqrt(2 / np.pi) * np.exp(-z * z) + mean * erf(z)
