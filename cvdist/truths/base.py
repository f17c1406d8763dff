"""What a truth is, and what it is asked."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from cvdist.learners.compiled.sets import Sets, all_rows
from cvdist.metrics.base import Metric, Targets
from cvdist.task import Prediction

# What a sampled truth tells of the final fit beside its value: the variance of that; the value less that of
# a reference fit on the same rows; and the variance of this gap, from which most of the noise has cancelled.
VARIANCE = "risk_variance"
GAP = "risk_gap"
GAP_VARIANCE = "risk_gap_variance"
NOISE_OUTPUTS = (VARIANCE, GAP, GAP_VARIANCE)


class InputTable:
    """Inputs that fits are scored on. They are packed for the kernels only once, and only if need be."""

    def __init__(self, X: Any) -> None:
        self.X = X

    @functools.cached_property
    def packed(self) -> Sets:
        X = np.asarray(self.X)
        return all_rows(X if X.dtype.kind in "biuf" else np.full(X.shape, np.nan))


class Rows(NamedTuple):
    """Some rows of a population."""

    table: InputTable
    index: np.ndarray  # type: ignore[assignment]  # which rows of the table
    drawn: Targets | None = None  # a target for each
    expected: Targets | None = None  # the distribution of each one's target, where that is known
    groups: np.ndarray | None = None
    given_y: Any = None  # the drawn targets as a user's own `loss` takes them

    @classmethod
    def all_of(cls, X: Any, **rest: Any) -> "Rows":
        return cls(InputTable(X), np.arange(len(X)), **rest)

    @property
    def size(self) -> int:
        return len(self.index)

    def take(self, rows: slice | np.ndarray) -> "Rows":
        return Rows(
            self.table,
            self.index[rows],
            self.drawn and self.drawn.take(rows),
            self.expected and self.expected.take(rows),
            None if self.groups is None else self.groups[rows],
            None if self.given_y is None else _some(self.given_y, rows),
        )

    def targets_for(self, metric: Metric) -> Targets:
        targets = self.expected if self.expected and metric.takes_distribution else self.drawn
        assert targets is not None
        return targets


def _some(data: Any, rows: slice | np.ndarray) -> Any:
    return data[rows] if isinstance(data, np.ndarray) else data.iloc[rows]


def take_rows(data: Any, rows: np.ndarray) -> Any:
    """Copy some rows of an array, a DataFrame or a Series."""
    return data.take(rows, axis=0)


class Fits(Protocol):
    """Some fits, by (set, candidate), as far as a truth may look into them."""

    @property
    def candidates(self) -> int: ...

    def only(self, sets: np.ndarray) -> "Fits": ...

    def predict(self, rows: Rows, kinds: Iterable[Prediction]) -> dict[Prediction, np.ndarray]:
        """Return each kind of prediction by (set, candidate, row)."""

    def weights(self, inputs: int) -> np.ndarray:
        """Return the weights and intercepts, if the learner is linear."""

    def fitted(self) -> Any:
        """Return the one fit as a user's own `risk` takes it."""


@dataclass
class Replications:
    """What a truth knows of a batch's replications."""

    n: int
    keys: np.ndarray  # each one's stream of fresh rows
    contexts: Sequence[Any]  # what the source noted as it drew each sample
    reference: Fits | None = None  # one fit that is the same in all replications
    # Whether to give, in place of each variance, a draw of the noise whose square estimates that variance.
    # Unlike variances, those of two fits on the same rows can be subtracted.
    signed_noise: bool = False
    kept: dict[tuple[int, int], Rows] = field(default_factory=dict)  # fresh rows, by replication and piece


class Question(NamedTuple):
    """Whose truth is wanted. The arrays have a value for each training set."""

    replications: Replications
    owners: np.ndarray  # its replication's position
    training_rows: np.ndarray  # its size
    splits: np.ndarray  # its number among the splits of its scheme
    split_count: int  # how many those are, or 0 for final fits

    @property
    def is_final(self) -> bool:
        return self.split_count == 0

    def only(self, sets: np.ndarray | slice) -> "Question":
        some = (self.owners[sets], self.training_rows[sets], self.splits[sets])
        return Question(self.replications, *some, self.split_count)


class Truth:
    """One way to find a fit's metric in the population. Of a source's, the first that serves is used."""

    noise_outputs: tuple[str, ...] = ()  # those that it gives for a final fit. There are none if it is exact.
    is_exact = True  # for the splits' fits too

    def serves(self, metric: Metric, is_linear: bool) -> bool:
        return True

    def risks(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        """Return values by (quantity, metric, set, candidate).

        The first quantity is the metric. For final fits, a sampled truth adds all the `NOISE_OUTPUTS`.
        """
        raise NotImplementedError

    def values_held(self, n: int, inputs: int) -> int:
        """Return about how many numbers it keeps in memory for one replication."""
        return 0
