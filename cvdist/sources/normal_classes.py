"""Classes whose inputs are normal, each with its own mean and covariance."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtri, softmax

from cvdist import streams
from cvdist.checks import flag, listed, number, positive
from cvdist.errors import InputError
from cvdist.kernels.draws import normal_rows
from cvdist.metrics.base import Targets
from cvdist.sources.base import Drawn, Source, Wanted
from cvdist.sources.classes import class_counts, class_targets
from cvdist.sources.inputs import (
    DECAYING,
    MAX_INPUTS,
    RandomInputs,
    checked_share,
    checked_weights,
    input_names,
    named_inputs,
)
from cvdist.task import Task
from cvdist.truths.base import Rows, Truth
from cvdist.truths.two_normals import TwoNormalsTruth


class NormalClasses(Source):
    """Each class's inputs are normal, with its own mean and covariance.

    The classes are 0, 1, …. Give their means, or for two classes the AUC of the best classifier.

    Parameters
    ----------
    means
        A list of the inputs' means for each class. By default, 0 in class 0 and 1 in class 1.
    signal_inputs
        In place of means: two classes, which differ alike in this many inputs. By default, 3.
    noise_inputs
        Further inputs, whose mean is 0 in every class.
    auc
        The best classifier's AUC, for two classes of one covariance. The gap between the means is scaled.
    prevalence
        The share of class 1, or a list of every class's share. By default, they are equal.
    fixed_events
        Whether each class has exactly round(n × its share) rows of each sample.
    covariance
        The inputs' covariance matrix, or a list of one for each class. By default, it follows correlation.
    covariance_scales
        A factor on the covariance for each class.
    correlation
        Of neighbouring inputs, or of all pairs, within a class.
    correlation_pattern
        "decaying", for correlation^|i−j|, or "equal".
    """

    knows_probabilities = True

    def __init__(
        self,
        wanted: Wanted,
        means: Sequence[Sequence[float]] | None = None,
        *,
        signal_inputs: int | None = None,
        noise_inputs: int = 0,
        auc: float | None = None,
        prevalence: float | Sequence[float] | None = None,
        fixed_events: bool = False,
        covariance: Sequence[Sequence[float]] | Sequence[Sequence[Sequence[float]]] | None = None,
        covariance_scales: Sequence[float] | None = None,
        correlation: float = 0.0,
        correlation_pattern: str = DECAYING,
    ) -> None:
        self.means = _checked_means(means, signal_inputs, noise_inputs)  # (class, input)
        classes, inputs = self.means.shape
        self.task = Task(np.arange(classes))
        self.inputs = named_inputs(input_names(inputs))
        self.shares = _checked_shares(prevalence, classes)
        self.prevalence = float(self.shares[1]) if classes == 2 else None
        self.counts_separation = classes == 2
        self.fixed_events = flag("fixed_events", fixed_events)
        if covariance is not None and correlation:
            raise InputError("give covariance or correlation, not both.")
        random = RandomInputs.checked(inputs, correlation, correlation_pattern)
        matrices = random.covariance() if covariance is None else covariance
        self.roots = _roots(matrices, covariance_scales, classes, inputs)  # (class, input, input)
        if auc is not None:
            self._move_apart(number("auc", auc))

    def check_n(self, n: int) -> None:
        if self.fixed_events:
            class_counts(n, self.shares)

    def input_count(self, n: int) -> int:
        return self.means.shape[1]

    def sample(self, rng: np.random.Generator, n: int) -> Drawn:
        if self.fixed_events:
            y = rng.permutation(np.repeat(np.arange(len(self.shares)), class_counts(n, self.shares)))
        else:
            y = self._random_classes(rng, n)
        return Drawn(self._inputs_of(y, rng), y)

    def fresh_rows(self, key: np.uint64, count: int) -> Rows:
        rng = streams.generator(key)
        y = self._random_classes(rng, count)
        X = self._inputs_of(y, rng)
        return Rows.all_of(X, drawn=Targets.sure(y), expected=class_targets(self.probabilities(X)))

    def truths(self, risk_rows: int | None) -> list[Truth]:
        sampled = super().truths(risk_rows)
        if len(self.shares) > 2:
            return sampled
        return [TwoNormalsTruth(self.shares, self.means, self.roots), *sampled]

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """Return the true probabilities by (class, row), from Bayes's rule."""
        logs = []
        for share, mean, root in zip(self.shares, self.means, self.roots, strict=True):
            white = solve_triangular(root, (X - mean).T, lower=True)
            logs.append(np.log(share) - np.log(root.diagonal()).sum() - np.square(white).sum(axis=0) / 2)
        return softmax(logs, axis=0)

    def _random_classes(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return np.searchsorted(np.cumsum(self.shares[:-1]), rng.random(n), side="right")

    def _inputs_of(self, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        X = normal_rows(rng, len(y), self.means.shape[1])
        for code, root in enumerate(self.roots):
            X[y == code] = X[y == code] @ root.T + self.means[code]
        return X

    def _move_apart(self, auc: float) -> None:
        """The best AUC is Φ(Δ/√2), where Δ is the Mahalanobis distance between the means."""
        if len(self.means) != 2 or not np.array_equal(*self.roots):
            raise InputError("auc can be solved only for two classes of one covariance. Give means instead.")
        gap = self.means[1] - self.means[0]
        distance = np.linalg.norm(solve_triangular(self.roots[0], gap, lower=True))
        if not distance:
            raise InputError(f"auc = {auc:g} cannot be reached: between equal means, it is 0.5.")
        if not 0.5 <= auc < 1:
            raise InputError(f"auc = {auc:g} cannot be reached. It can be from 0.5 to just below 1.")
        gap = gap * np.sqrt(2) * ndtri(auc) / distance
        self.means[1] = self.means[0] + gap
        self.solved = (
            f"The best classifier has the AUC {auc:g}, where the means differ by up to "
            f"{np.abs(gap).max():.4g} in one input."
        )


def _numbers(name: str, given: object, example: str) -> np.ndarray:
    """Read nested lists of finite numbers, all of one shape."""
    try:
        values = np.array(given)
    except ValueError:
        values = np.array(None)
    if values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise InputError(f"{name} must be lists of numbers of equal length, such as {example}.")
    return values.astype(float)


def _checked_means(means: object, signal_inputs: int | None, noise_inputs: int) -> np.ndarray:
    if means is None:
        return np.outer([0, 1], checked_weights(None, signal_inputs, noise_inputs))
    if signal_inputs is not None:
        raise InputError("give means or signal_inputs, not both.")
    values = _numbers("means", means, "[[0, 0], [1, 0.5]]")
    if values.ndim != 2 or len(values) < 2 or not 0 < values.shape[1] <= MAX_INPUTS:
        raise InputError(f"means must have two or more lists, one a class, of 1 to {MAX_INPUTS:,} numbers.")
    return np.array([checked_weights(mean, None, noise_inputs) for mean in values])


def _checked_shares(prevalence: object, classes: int) -> np.ndarray:
    if prevalence is None:
        return np.full(classes, 1 / classes)
    if classes == 2 and not isinstance(prevalence, list | tuple | np.ndarray):
        second = checked_share("prevalence", prevalence)
        return np.array([1 - second, second])
    given = listed("prevalence", prevalence, "[0.5, 0.3, 0.2]")
    shares = np.array([checked_share("each class's share", share) for share in given])
    if len(shares) != classes or abs(shares.sum() - 1) > 1e-6:
        raise InputError(f"prevalence must list {classes} shares, one for each class, that add up to 1.")
    return shares / shares.sum()


def _roots(covariance: object, scales: object, classes: int, inputs: int) -> np.ndarray:
    """Return the Cholesky factor of each class's covariance."""
    matrices = _numbers("covariance", covariance, "[[1, 0.2], [0.2, 1]]")
    if matrices.shape not in ((inputs, inputs), (classes, inputs, inputs)):
        raise InputError(f"covariance must be a {inputs} × {inputs} matrix, or a list of {classes} such.")
    given = [1.0] * classes if scales is None else listed("covariance_scales", scales, "[1, 0.7]")
    if len(given) != classes:
        raise InputError(f"covariance_scales must have {classes} numbers, one for each class.")
    factors = np.array([positive("each covariance scale", scale) for scale in given])
    if not np.allclose(matrices, matrices.swapaxes(-1, -2), rtol=1e-9, atol=0):
        raise InputError("covariance must be symmetric.")
    try:
        return np.linalg.cholesky(factors[:, None, None] * matrices)
    except np.linalg.LinAlgError:
        raise InputError("covariance must be positive definite, or no inputs can have it.") from None
