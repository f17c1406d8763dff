"""From a kernel's outputs to each kind of prediction, for many fits at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cvdist.learners.compiled.base import Affine, Predictor
from cvdist.learners.compiled.sets import Sets
from cvdist.task import Prediction

CERTAIN = 1e300  # the score of a fit that saw one class: beyond any other fit's, yet finite


class CompiledFits(NamedTuple):
    """A kernel's fits, by (set, candidate), to training sets that all have the same classes."""

    predictor: Predictor
    classes: np.ndarray  # the codes of those, in the order of the outputs
    known: int  # how many classes the task has

    def only(self, which: np.ndarray) -> "CompiledFits":
        return self._replace(predictor=self.predictor.only(which))

    def weights(self) -> np.ndarray:
        """Return the weights and intercepts of linear fits with one output."""
        assert isinstance(self.predictor, Affine)
        weights = self.predictor.weights[:, :, 0]
        if len(self.classes) == 1:
            return np.broadcast_to(sure_weights(self.classes[0], weights.shape[-1] - 1), weights.shape)
        return weights

    def predict(self, rows: Sets, kinds: Iterable[Prediction]) -> dict[Prediction, np.ndarray]:
        """Return each kind by (set, candidate, row). NaN marks a fit that the kernel is unsure of."""
        outputs = self.predictor.outputs(rows)
        makers = {
            Prediction.VALUE: self._values,
            Prediction.CLASS: self._predicted_classes,
            Prediction.PROBABILITY: self._probabilities,
            Prediction.SCORE: self._scores,
        }
        return {kind: makers[kind](outputs) for kind in kinds}

    def _values(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[..., 0, :]

    def _predicted_classes(self, outputs: np.ndarray) -> np.ndarray:
        first = outputs[..., 0, :]
        if len(self.classes) == 2:
            threshold = first if self.predictor.gives_probabilities else 0
            codes = (outputs[..., -1, :] > threshold) * (self.classes[1] - self.classes[0])
            codes += self.classes[0]
        else:
            codes = self.classes[outputs.argmax(axis=-2)]
        codes[np.isnan(first)] = np.nan
        return codes

    def _probabilities(self, outputs: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((self.known, *outputs[..., 0, :].shape))
        codes = self.classes.astype(int)
        if len(codes) == 1:
            probabilities[codes] = 1.0
        elif self.predictor.gives_probabilities:
            probabilities[codes] = np.moveaxis(outputs, -2, 0)
        elif len(codes) == 2:
            probabilities[codes[1]] = 1 / (1 + np.exp(np.minimum(-outputs[..., 0, :], 700)))
            probabilities[codes[0]] = 1 - probabilities[codes[1]]
        else:
            odds = np.moveaxis(np.exp(outputs - outputs.max(axis=-2, keepdims=True)), -2, 0)
            probabilities[codes] = odds / sum(odds)
        if len(codes) < self.known:
            probabilities[:, np.isnan(outputs[..., 0, :])] = np.nan
        return probabilities

    def _scores(self, outputs: np.ndarray) -> np.ndarray:
        if self.predictor.gives_probabilities:
            return self._probabilities(outputs)[1]
        sign = 1.0 if self.classes[-1] else -1.0
        first = outputs[..., 0, :]
        return sign * (np.full_like(first, CERTAIN) if len(self.classes) == 1 else first)


def sure_weights(only_class: float, inputs: int) -> np.ndarray:
    """Return the weights of a classifier that saw one class of two, and is sure of it."""
    return np.append(np.zeros(inputs), 1000.0 if only_class else -1000.0)
