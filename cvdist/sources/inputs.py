"""Random inputs, and the weights on them, as the synthetic sources describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from cvdist.checks import number, whole
from cvdist.errors import InputError, unknown
from cvdist.learners.base import Inputs
from cvdist.tables.column import Column

MAX_INPUTS = 1000
DECAYING = "decaying"
EQUAL = "equal"


@dataclass(frozen=True)
class RandomInputs:
    """Correlated standard normals. A 0/1 input is 1 where its normal is among the highest."""

    count: int
    correlation: float = 0.0
    pattern: str = DECAYING
    binary: tuple[tuple[int, float], ...] = ()  # each 0/1 input's position, and its share of ones

    @classmethod
    def checked(
        cls, count: int, correlation: object, pattern: object, binary: object = None
    ) -> "RandomInputs":
        """Read the parameters `correlation`, `correlation_pattern` and `binary_inputs`."""
        if pattern not in (DECAYING, EQUAL):
            raise InputError(unknown("correlation_pattern", pattern, (DECAYING, EQUAL)))
        value = number("correlation", correlation)
        lowest = -1 / (count - 1) if pattern == EQUAL and count > 1 else -1
        if not lowest < value < 1:
            among = f", if it is equal among {count} inputs" if lowest > -1 else ""
            raise InputError(f"correlation must be between −{-lowest:.3g} and 1{among}, not {value:g}.")
        return cls(count, value, str(pattern), _checked_binary(binary, input_names(count)))

    @property
    def are_normal(self) -> bool:
        return not self.binary

    def from_normals(self, normals: np.ndarray) -> np.ndarray:
        """Turn independent standard normals (…, input) into inputs."""
        X = self.correlated(normals)
        if self.binary and X is normals:
            X = X.copy(order="K")
        for j, share in self.binary:
            X[..., j] = X[..., j] > ndtri(1 - share)
        return X

    def correlated(self, normals: np.ndarray) -> np.ndarray:
        if not self.correlation:
            return normals
        if self.pattern == EQUAL:
            return self._times_root(normals)
        X = normals.copy(order="K")
        rest = np.sqrt(1 - self.correlation * self.correlation)
        for j in range(1, self.count):
            X[..., j] = self.correlation * X[..., j - 1] + rest * X[..., j]
        return X

    def whiten(self, weights: np.ndarray) -> np.ndarray:
        """Turn weights on the correlated normals into the same function's on the independent ones."""
        if not self.correlation:
            return weights
        if self.pattern == EQUAL:
            return self._times_root(weights)
        white = np.array(weights)
        for j in range(self.count - 2, -1, -1):
            white[..., j] += self.correlation * white[..., j + 1]
        white[..., 1:] *= np.sqrt(1 - self.correlation**2)
        return white

    def covariance(self) -> np.ndarray:
        """Return the covariance of the normals."""
        positions = np.arange(self.count)
        distances = np.abs(positions[:, None] - positions)
        return self.correlation ** (np.minimum(distances, 1) if self.pattern == EQUAL else distances)

    def _times_root(self, values: np.ndarray) -> np.ndarray:
        """Multiply by the symmetric square root of the matrix of equal correlations."""
        own = np.sqrt(1 - self.correlation)
        shared = (np.sqrt(1 + (self.count - 1) * self.correlation) - own) / self.count
        return own * values + weighted_sum(values, np.full(self.count, shared))[..., None]


def weighted_sum(X: np.ndarray, weights: np.ndarray, intercept: float = 0.0) -> np.ndarray:
    """Return intercept + x′weights. A matrix product's rounding would depend on a row's place in X."""
    total = np.full(X.shape[:-1], intercept)
    for j in np.flatnonzero(weights):
        total += weights[j] * X[..., j]
    return total


def by_row(normals: np.ndarray, n: int) -> np.ndarray:
    """Arrange each replication's draws, which come an input at a time, as (replication, row, input)."""
    return normals.reshape(len(normals), -1, n).transpose(0, 2, 1)


def input_names(count: int) -> list[str]:
    return [f"x{j + 1}" for j in range(count)]


def named_inputs(names: Sequence[str]) -> Inputs:
    return Inputs([Column(name, np.empty(0)) for name in names])


def checked_weights(weights: object, signal_inputs: object, noise_inputs: object) -> np.ndarray:
    """Return `weights`, or a one for each signal input, and then a zero for each noise input."""
    if weights is not None and signal_inputs is not None:
        raise InputError("give weights or signal_inputs, not both. signal_inputs = 2 is weights = [1, 1].")
    if weights is None:
        count = 3 if signal_inputs is None else whole("signal_inputs", signal_inputs, 0, MAX_INPUTS)
        signal = np.ones(count)
    elif isinstance(weights, list | tuple | np.ndarray) and 0 < len(weights) <= MAX_INPUTS:
        signal = np.array([number("each weight", weight) for weight in weights])
    else:
        raise InputError(f"weights must be a list of 1 to {MAX_INPUTS:,} numbers, one for each input.")
    fewest = 0 if len(signal) else 1
    return np.append(signal, np.zeros(whole("noise_inputs", noise_inputs, fewest, MAX_INPUTS - len(signal))))


def checked_share(name: str, value: object) -> float:
    share = number(name, value)
    if not 0 < share < 1:
        raise InputError(f"{name} must be above 0 and below 1, not {share:g}.")
    return share


def weights_in_words(weights: np.ndarray) -> str:
    """Say what the weights are, in a few words."""
    used = weights[weights != 0]
    if len(used) > 1 and (used == used[0]).all():
        return f"a weight of {used[0]:.4g} on each of {len(used)} inputs"
    listed = ", ".join(f"{weight:.4g}" for weight in weights[:12])
    return f"the weights {listed}, …" if len(weights) > 12 else f"the weights {listed}"


def _checked_binary(given: object, names: list[str]) -> tuple[tuple[int, float], ...]:
    if given is None:
        return ()
    if not isinstance(given, Mapping):
        raise InputError(
            f"binary_inputs must give each such input's share of ones, as in {{ x1 = 0.3 }}, not {given!r}."
        )
    binary = []
    for name, share in given.items():
        if name not in names:
            raise InputError(unknown("input", name, names))
        binary.append((names.index(name), checked_share(f"the share of ones in {name}", share)))
    return tuple(sorted(binary))
