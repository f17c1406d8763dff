"""How `linear` makes its data of standard normal draws."""

from dataclasses import dataclass

import numpy as np

from cvdist.tables.dataset import Dataset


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
