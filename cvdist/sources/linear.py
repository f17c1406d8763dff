"""A linear response, on normal inputs or a fixed design."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from cvdist import streams
from cvdist.checks import number, positive, whole
from cvdist.errors import InputError
from cvdist.learners.base import Inputs
from cvdist.metrics.base import Targets
from cvdist.sources.base import Drawn, NormalDrawsSource, RowOrder, Wanted
from cvdist.tables.columns import Column
from cvdist.tables.dataset import Reading, read_table
from cvdist.task import REGRESSION, TWO_CLASSES
from cvdist.truths.base import Rows, Truth
from cvdist.truths.normal import NormalTruth
from cvdist.truths.rows import FreshRows, KnownRows

_MAX_INPUTS = 1000


class Linear(NormalDrawsSource):
    """y = intercept + x′weights + σε. For classifiers, y is 1 where that is positive and 0 elsewhere.

    x is normal, with corr(xᵢ, xⱼ) = correlation^|i−j|; or the rows of the table `path`, in every replication.
    In groups of `group_size` rows, each draw is √share·(the group's) + √(1 − share)·(the row's).

    Parameters
    ----------
    weights
        The true weights. By default three ones, or a one for each column of the design.
    intercept
        The true intercept. If it is given, even as 0, every size and subset fits one.
    sigma
        The noise's standard deviation.
    correlation
        Of neighbouring inputs.
    group_size
        The rows come in groups of this size.
    group_share
        The share of variance that a group's rows have in common.
    path
        A fixed design: a table of numbers under a header.
    inputs
        The design's columns to use. By default, all.
    encoding
        The file's, such as "cp1252". By default, UTF-8.
    decimal
        "." or ",". By default, it is found from the file.
    sheet
        A workbook's sheet, by name. By default, the first.
    """

    file_parameters = ("path",)
    knows_probabilities = True

    def __init__(
        self,
        wanted: Wanted,
        weights: Sequence[float] | None = None,
        *,
        intercept: float | None = None,
        sigma: float = 1.0,
        correlation: float = 0.0,
        group_size: int | None = None,
        group_share: float = 0.0,
        path: str | None = None,
        inputs: Sequence[str] = (),
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
    ) -> None:
        if path is None and (inputs or encoding or decimal or sheet):
            raise InputError(
                "inputs, encoding, decimal and sheet describe a fixed design. Give its path as well."
            )
        reading = Reading(inputs=inputs, encoding=encoding, decimal=decimal, sheet=sheet)
        self.design = None if path is None else read_table(path, reading)
        if self.design:
            self.data_digest = self.design.digest
            self.notes = self.design.notes
        self.task = TWO_CLASSES if wanted.classes else REGRESSION
        self.weights = _checked_weights(weights, self.design.inputs if self.design else None)
        self.names = self.design.inputs if self.design else [f"x{j + 1}" for j in range(len(self.weights))]
        self.inputs = Inputs([Column(name, np.empty(0)) for name in self.names])
        self.has_intercept = intercept is not None
        self.intercept = 0.0 if intercept is None else number("intercept", intercept)
        self.sigma = positive("sigma", sigma)
        self.correlation = number("correlation", correlation)
        if abs(self.correlation) >= 1 or (self.design and self.correlation):
            raise InputError("correlation must be between −1 and 1, and left out with a fixed design.")
        self.group_size = None if group_size is None else whole("group_size", group_size, 1, 10**9)
        self.group_share = _checked_share(group_share, self.group_size)
        if self.group_size and not self.design:
            self.row_order = RowOrder.BY_GROUP

    def check_n(self, n: int) -> None:
        if self.design and n != len(self.design.X):
            rows = len(self.design.X)
            raise InputError(
                f"n is {n:,}, but the fixed design {self.design.file} has {rows:,} rows. Set n = {rows}."
            )

    def input_count(self, n: int) -> int:
        return len(self.weights)

    def normals_needed(self, n: int) -> int:
        self.check_n(n)
        groups = -(-n // self.group_size) if self.group_size else 0
        return (n + groups) * self._normals_a_row

    def from_normals(self, normals: np.ndarray, n: int) -> Drawn:
        """The noise comes first, so that it is the same for any weights."""
        groups = None
        if self.group_size:
            groups = np.tile(np.arange(n) // self.group_size, (len(normals), 1))
            normals = self._mixed_with_groups(normals, groups[0])
        if self.design:
            X = np.repeat(self.design.X[None], len(normals), axis=0)
        else:
            X = self._correlated(normals[:, n:].reshape(len(normals), -1, n).transpose(0, 2, 1))
        return Drawn(X, self._targets(self._mean(X), normals[:, :n]), groups)

    def fresh_rows(self, key: np.uint64, count: int) -> Rows:
        """Draw independent rows. A fixed design is repeated whole."""
        rng = streams.generator(key)
        if self.design:
            X = np.tile(self.design.X, (-(-count // len(self.design.X)), 1))
        else:
            X = self._correlated(rng.standard_normal((count, len(self.weights))))
        mean = X @ self.weights + self.intercept
        drawn = Targets.sure(self._targets(mean, rng.standard_normal(len(X))))
        copies = np.arange(len(X)) // len(self.design.X) if self.design else None  # the independent units
        return Rows.all_of(X, drawn=drawn, expected=self._distribution(mean), groups=copies)

    def truths(self, risk_rows: int | None) -> list[Truth]:
        if self.design:
            expected = self._distribution(self._mean(self.design.X))._replace(is_sample=False)
            exact: Truth = KnownRows(Rows.all_of(self.design.X, expected=expected))
            return [exact, FreshRows(self.fresh_rows, risk_rows, multiple_of=len(self.design.X))]
        return [
            NormalTruth(self.weights, self.intercept, self.sigma, self._whiten),
            *super().truths(risk_rows),
        ]

    def covariance(self) -> np.ndarray:
        """Return the covariance of normal inputs."""
        positions = np.arange(len(self.weights))
        return self.correlation ** np.abs(positions[:, None] - positions)

    @property
    def _normals_a_row(self) -> int:
        return 1 if self.design else 1 + len(self.weights)

    def _mixed_with_groups(self, normals: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Mix the rows' draws with those of their groups, which follow them."""
        own, shared = np.hsplit(normals, [len(groups) * self._normals_a_row])
        own = own.reshape(len(normals), self._normals_a_row, -1)
        shared = shared.reshape(len(normals), self._normals_a_row, -1)
        mixed = np.sqrt(self.group_share) * shared[..., groups] + np.sqrt(1 - self.group_share) * own
        return mixed.reshape(len(normals), -1)

    def _correlated(self, normals: np.ndarray) -> np.ndarray:
        if not self.correlation:
            return normals
        X = normals.copy(order="K")
        rest = np.sqrt(1 - self.correlation * self.correlation)
        for j in range(1, X.shape[-1]):
            X[..., j] = self.correlation * X[..., j - 1] + rest * X[..., j]
        return X

    def _whiten(self, weights: np.ndarray) -> np.ndarray:
        if not self.correlation:
            return weights
        white = np.array(weights)
        for j in range(white.shape[-1] - 2, -1, -1):
            white[..., j] += self.correlation * white[..., j + 1]
        white[..., 1:] *= np.sqrt(1 - self.correlation**2)
        return white

    def _mean(self, X: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding can depend on a replication's place in its batch.
        mean = np.full(X.shape[:-1], self.intercept)
        for j in np.flatnonzero(self.weights):
            mean += self.weights[j] * X[..., j]
        return mean

    def _targets(self, mean: np.ndarray, noise: np.ndarray) -> np.ndarray:
        response = mean + self.sigma * noise
        return (response > 0).astype(np.int64) if self.task.classifies else response

    def _distribution(self, mean: np.ndarray) -> Targets:
        if not self.task.classifies:
            return Targets(mean[None], noise=self.sigma)
        outcomes = np.broadcast_to(np.arange(2)[:, None], (2, len(mean)))
        second = ndtr(mean / self.sigma)
        return Targets(outcomes, np.array([1 - second, second]))


def _checked_weights(weights: Sequence[float] | None, columns: Sequence[str] | None) -> np.ndarray:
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


def _checked_share(share: float, group_size: int | None) -> float:
    share = number("group_share", share)
    if not 0 <= share <= 1:
        raise InputError(f"group_share must be from 0 to 1, not {share:g}. It is a share of the variance.")
    if share and group_size is None:
        raise InputError("group_share needs group_size, the number of rows in a group.")
    return share
