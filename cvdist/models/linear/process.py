"""How `linear` makes its data of standard normal draws, and what follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from cvdist.errors import InputError
from cvdist.models.checks import number, whole
from cvdist.models.ridge import Quadratic
from cvdist.tables.dataset import Dataset

_MAX_INPUTS = 1000


@dataclass(frozen=True)
class Process:
    weights: np.ndarray
    intercept: float
    sigma: float
    correlation: float
    group_size: int | None
    group_share: float
    design: Dataset | None
    classifies: bool

    def draws(self, n: int) -> int:
        """How many normals a replication takes."""
        units = n + (-(-n // self.group_size) if self.group_size else 0)
        return units if self.design else units * (1 + len(self.weights))

    def data(self, normals: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
        """X and y of each replication. The noise comes first, so that it is the same for any weights."""
        if self.group_size:
            normals = self._grouped(normals, n, self.group_size)
        if self.design:
            X = np.repeat(self.design.X[None], len(normals), axis=0)
        else:
            X = self.correlated(normals[:, n:].reshape(len(normals), -1, n).transpose(0, 2, 1))
        return X, self.targets(X, normals[:, :n])

    def _grouped(self, normals: np.ndarray, n: int, size: int) -> np.ndarray:
        """The rows' draws, mixed with the groups' that follow them."""
        width = 1 if self.design else 1 + len(self.weights)
        own, shared = (each.reshape(len(normals), width, -1) for each in np.hsplit(normals, [n * width]))
        mixed = (
            np.sqrt(self.group_share) * shared[..., np.arange(n) // size]
            + np.sqrt(1 - self.group_share) * own
        )
        return mixed.reshape(len(normals), -1)

    def targets(self, X: np.ndarray, noise: np.ndarray) -> np.ndarray:
        y = self.mean(X) + self.sigma * noise
        return (y > 0).astype(np.int64) if self.classifies else y

    def correlated(self, normals: np.ndarray) -> np.ndarray:
        rho = self.correlation
        X = normals.copy(order="K") if rho else normals
        for j in range(1, X.shape[-1]) if rho else ():
            X[..., j] = rho * X[..., j - 1] + np.sqrt(1 - rho * rho) * X[..., j]
        return X

    def mean(self, X: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding can depend on a replication's place in its batch.
        mean = np.full(X.shape[:-1], self.intercept)
        for j in np.flatnonzero(self.weights):
            mean += self.weights[j] * X[..., j]
        return mean

    def chances(self, X: np.ndarray) -> np.ndarray:
        """Of each class, by (class, row)."""
        return ndtr(np.array([[-1], [1]]) * self.mean(X) / self.sigma)

    def fresh(self, rng: np.random.Generator, rows: int, with_targets: bool) -> Any:
        """Inputs for a risk, or inputs and targets. A fixed design is repeated whole."""
        if self.design:
            X = np.tile(self.design.X, (-(-rows // len(self.design.X)), 1))
        else:
            X = self.correlated(rng.standard_normal((rows, len(self.weights))))
        return (X, self.targets(X, rng.standard_normal(len(X)))) if with_targets else X

    def quadratic(self, fits_intercept: bool) -> Quadratic:
        """G(ŵ) = σ² + (ŵ − w)′ E[xx′] (ŵ − w)."""
        centre = np.r_[self.intercept, self.weights] if fits_intercept else self.weights
        if self.design:
            X = with_ones(self.design.X) if fits_intercept else self.design.X
            return Quadratic(self.sigma**2, centre, X.T @ X / len(X))
        lags, moments = np.arange(p := len(self.weights)), np.eye(len(centre))
        moments[-p:, -p:] = self.correlation ** np.abs(lags[:, None] - lags)
        return Quadratic(self.sigma**2, centre, moments)


def with_ones(X: np.ndarray) -> np.ndarray:
    return np.concatenate((np.ones_like(X[..., :1]), X), axis=-1)


def checked_weights(weights: Sequence[float] | None, columns: Sequence[str] | None) -> np.ndarray:
    if weights is None:
        return np.ones(len(columns) if columns else 3)
    if not isinstance(weights, list | tuple | np.ndarray) or not 0 < len(weights) <= _MAX_INPUTS:
        raise InputError(f"weights must be a list of 1 to {_MAX_INPUTS:,} numbers, one for each input.")
    if columns and len(weights) != len(columns):
        raise InputError(
            f"there are {len(weights)} weights for the {len(columns)} inputs {', '.join(columns)}. "
            "Give one for each, and a constant term as intercept."
        )
    return np.array([number("each weight", weight) for weight in weights])


def checked_grouping(size: int | None, share: float) -> tuple[int | None, float]:
    if not 0 <= (share := number("group_share", share)) <= 1:
        raise InputError(f"group_share must be from 0 to 1, not {share:g}. It is a share of the variance.")
    if size is None and share:
        raise InputError("group_share needs group_size, the number of rows in a group.")
    return None if size is None else whole("group_size", size, 1, 10**9), share
