"""A smooth response fitted to a table: linear, plus whichever curves and interactions predict better.

It is ridge regression on blocks of features. Each block gets its own penalty, and is kept only if it lowers
the leave-one-out error clearly, so a linear table gets a linear response.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from cvdist.sources.population.groups import group_means

Block = Callable[[np.ndarray], np.ndarray]

_EVIDENCE = 1.5  # standard errors by which a block must lower the error
_PENALTIES = np.logspace(-6, 3, 19)
_WIDEST = 40  # inputs that are tried for curves and interactions
_CENTRES = 120


class Response:
    """Fitted to standardized inputs Z (row, input) and targets T (row, output), with rows in random order.

    With `groups`, a row's whole group is left out, or curves would be fitted to the groups' own levels.
    """

    def __init__(self, Z: np.ndarray, T: np.ndarray, groups: np.ndarray | None = None) -> None:
        self._Z = Z
        self._T = T
        self._groups = groups
        self._root = np.full((len(Z), 1), len(Z) ** -0.5)  # the hat matrix is root · root′
        self._blocks: list[tuple[Block, float]] = []
        self.misses = (T - T.mean(axis=0)) / (1 - 1 / len(Z))  # T less its leave-one-out prediction
        self._try(lambda Z: Z, always=True)
        for block in self._nonlinear_blocks():
            self._try(block)
        features = self._features(Z)
        self._centre = features.mean(axis=0)
        features -= self._centre
        self._weights = np.linalg.solve(features.T @ features + np.eye(len(self._centre)), features.T @ T)

    @property
    def is_linear(self) -> bool:
        return len(self._blocks) == 1

    def __call__(self, Z: np.ndarray) -> np.ndarray:
        pieces = np.array_split(Z, len(Z) // 4096 + 1)
        return self._T.mean(axis=0) + np.vstack(
            [(self._features(z) - self._centre) @ self._weights for z in pieces]
        )

    def _features(self, Z: np.ndarray) -> np.ndarray:
        return np.hstack([block(Z) / np.sqrt(penalty) for block, penalty in self._blocks])

    def _try(self, block: Block, always: bool = False) -> None:
        """Add the block if it helps.

        With R = I − H, a block B at penalty λ adds RB (B′RB + λI)⁻¹ B′R to the hat matrix H.
        """
        B = block(self._Z)
        root = self._root
        RB, residuals = (each - root @ (root.T @ each) for each in (B, self._T))
        spectrum, axes = np.linalg.eigh(B.T @ RB)
        Q = RB @ axes
        free = 1 - np.sum(root**2, axis=1)
        penalties = _PENALTIES * max(np.mean(B.var(axis=0)), 1e-6) * len(B)
        gains = 1 / (np.maximum(spectrum, 0) + penalties[:, None])
        fitted = Q @ (gains[:, :, None] * (Q.T @ self._T))
        misses = (residuals - fitted) / (free - gains @ (Q**2).T)[:, :, None]
        if self._groups is not None:
            misses = self._without_groups(self._groups, residuals - fitted, Q, gains)
        best = np.argmin(np.sum(misses**2, axis=(1, 2)))
        saved = np.sum(self.misses**2 - misses[best] ** 2, axis=1)
        saved = saved if self._groups is None else np.bincount(self._groups, saved)
        if always or saved.mean() > _EVIDENCE * saved.std() / np.sqrt(len(saved)):
            self._root = np.hstack([root, Q * np.sqrt(gains[best])])
            self.misses = misses[best]
            self._blocks.append((block, penalties[best]))

    def _without_groups(
        self, groups: np.ndarray, residuals: np.ndarray, Q: np.ndarray, gains: np.ndarray
    ) -> np.ndarray:
        """A group's mean residual is divided by 1 − the group's leverage, and a row's rest by 1 − its own.

        That is exact where the inputs are constant within groups, and for groups of one row.
        """
        flat = residuals.transpose(1, 0, 2).reshape(len(groups), -1)
        root, q, mean = (group_means(groups, each)[groups] for each in (self._root, Q, flat))
        mean = mean.reshape(len(groups), len(gains), -1).transpose(1, 0, 2)
        between = np.bincount(groups)[groups] * (np.sum(root**2, axis=1) + gains @ (q**2).T)
        within = np.sum((self._root - root) ** 2, axis=1) + gains @ ((Q - q) ** 2).T
        return mean / np.maximum(1 - between, 1e-9)[..., None] + (residuals - mean) / (1 - within)[..., None]

    def _nonlinear_blocks(self) -> Iterator[Block]:
        """Yield curves in one input, then surfaces in two or more. Each choice sees the misses so far."""
        Z = self._Z
        powers = [Z, *(_standardized(Z**k - 3 * Z * (k == 3)) for k in (2, 3))]
        strength = sum(np.sum((each.T @ self._T) ** 2, axis=1) for each in powers)
        ranked = np.argsort(-strength, kind="stable")[:_WIDEST]
        curved = [j for j in ranked if len(np.unique(Z[:, j])) > 2]
        for _ in range(2):  # a weak curve shows only once the strong ones are taken out
            for j in curved:
                low, high = np.quantile(Z[:, j], [0.02, 0.98])
                yield functools.partial(
                    _bumps, [j], np.linspace([low], [high], 8), max((high - low) / 5, 0.1)
                )
            if self.is_linear:
                break
        tried = np.tri(len(ranked), dtype=bool)
        for _ in range(min(np.sum(~tried), 4)):
            echo = sum((Z[:, ranked].T @ (Z[:, ranked] * miss[:, None])) ** 2 for miss in self.misses.T)
            at = np.unravel_index(np.argmax(np.where(tried, -1, echo)), tried.shape)
            tried[at] = True
            pair = ranked[list(at)]
            yield functools.partial(_product, pair)
            yield functools.partial(_bumps, pair, Z[:40, pair], 1.0)
        for count in sorted({min(count, len(ranked)) for count in (3, 6, _WIDEST)}):
            for width in (1.0, 0.4):
                yield functools.partial(
                    _bumps, ranked[:count], Z[:_CENTRES, ranked[:count]], width * count**0.5
                )


def _standardized(Z: np.ndarray) -> np.ndarray:
    return (Z - Z.mean(axis=0)) / np.maximum(Z.std(axis=0), 1e-6)


def _bumps(inputs: np.ndarray | list[int], centres: np.ndarray, width: float, Z: np.ndarray) -> np.ndarray:
    return np.exp(cdist(Z[:, inputs], centres, "sqeuclidean") / (-2 * width**2))


def _product(inputs: np.ndarray, Z: np.ndarray) -> np.ndarray:
    return Z[:, inputs].prod(axis=1, keepdims=True)


def calibrated(scores: np.ndarray, indicators: np.ndarray) -> Block:
    """Find how to turn scores into probabilities: the likeliest softmax(a·score + b) on held-out scores."""

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
        excess = np.exp(logs) - indicators
        prior = parameters / 30**2  # keeps them finite where the classes are separable
        gradient = np.r_[np.sum(excess * scores), excess.sum(axis=0)] + prior
        return prior @ parameters / 2 - np.sum(indicators * logs), gradient

    bounds = [(0, None)] + [(None, None)] * scores.shape[1]
    slope, *offsets = minimize(cost, np.ones(len(bounds)), jac=True, bounds=bounds).x
    return lambda scores: softmax(slope * scores + offsets, axis=1)
