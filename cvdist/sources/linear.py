"""A linear response, on normal inputs or a fixed design."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtr

from cvdist import streams
from cvdist.checks import number, positive, whole
from cvdist.errors import InputError
from cvdist.kernels.draws import normal_rows
from cvdist.metrics.base import Targets
from cvdist.sources.base import Drawn, NormalDrawsSource, RowOrder, Wanted
from cvdist.sources.classes import two_classes
from cvdist.sources.inputs import (
    DECAYING,
    RandomInputs,
    by_row,
    checked_weights,
    input_names,
    named_inputs,
    weighted_sum,
    weights_in_words,
)
from cvdist.sources.strength import scale_for_r2, score_of
from cvdist.tables.dataset import Reading, read_table
from cvdist.task import REGRESSION, TWO_CLASSES
from cvdist.truths.base import Rows, Truth
from cvdist.truths.normal import NormalTruth
from cvdist.truths.rows import FreshRows, KnownRows


class Linear(NormalDrawsSource):
    """y = intercept + x′weights + σε. For classifiers, y is 1 where that is positive and 0 elsewhere.

    The inputs are standard normal or 0/1; or they are the rows of the table `path`, in every replication.
    In groups of `group_size` rows, each draw is √share·(the group's) + √(1 − share)·(the row's).

    Parameters
    ----------
    weights
        The true weights. By default three ones, or a one for each column of the design.
    signal_inputs
        In place of weights: this many inputs, of equal weight.
    noise_inputs
        Further inputs, of weight 0.
    r2
        The share of the variance that the inputs explain. The weights are scaled to give it.
    intercept
        The true intercept. If it is given, even as 0, every size and subset fits one.
    sigma
        The noise's standard deviation.
    correlation
        Of neighbouring inputs, or of all pairs.
    correlation_pattern
        "decaying", for correlation^|i−j|, or "equal".
    binary_inputs
        The inputs that are 0 or 1, each with its share of ones: { x1 = 0.3 }.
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
        signal_inputs: int | None = None,
        noise_inputs: int = 0,
        r2: float | None = None,
        intercept: float | None = None,
        sigma: float = 1.0,
        correlation: float = 0.0,
        correlation_pattern: str = DECAYING,
        binary_inputs: Mapping[str, float] | None = None,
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
            if correlation or binary_inputs or r2 is not None:
                raise InputError("correlation, binary_inputs and r2 must be left out with a fixed design.")
        self.task = TWO_CLASSES if wanted.classes else REGRESSION
        columns = self.design.inputs if self.design else None
        self.weights = _weights(weights, signal_inputs, noise_inputs, columns)
        self.names = columns or input_names(len(self.weights))
        self.inputs = named_inputs(self.names)
        self.random = RandomInputs.checked(len(self.weights), correlation, correlation_pattern, binary_inputs)
        self.has_intercept = intercept is not None
        self.intercept = 0.0 if intercept is None else number("intercept", intercept)
        self.sigma = positive("sigma", sigma)
        if r2 is not None:
            self.weights *= scale_for_r2(self.random, self.weights, self.sigma, number("r2", r2))
            self.solved = f"The true model has the R² {r2:g}, from {weights_in_words(self.weights)}."
        if self.task.classifies:
            self.prevalence = self._share_of_ones()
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
            X = self.random.from_normals(by_row(normals[:, n:], n))
        return Drawn(X, self._targets(self._mean(X), normals[:, :n]), groups)

    def fresh_rows(self, key: np.uint64, count: int) -> Rows:
        """Draw independent rows. A fixed design is repeated whole."""
        rng = streams.generator(key)
        if self.design:
            X = np.tile(self.design.X, (-(-count // len(self.design.X)), 1))
        else:
            X = self.random.from_normals(normal_rows(rng, count, len(self.weights)))
        mean = X @ self.weights + self.intercept
        drawn = Targets.sure(self._targets(mean, rng.standard_normal(len(X))))
        copies = np.arange(len(X)) // len(self.design.X) if self.design else None  # the independent units
        return Rows.all_of(X, drawn=drawn, expected=self._distribution(mean), groups=copies)

    def truths(self, risk_rows: int | None) -> list[Truth]:
        if self.design:
            expected = self._distribution(self._mean(self.design.X))._replace(is_sample=False)
            exact: Truth = KnownRows(Rows.all_of(self.design.X, expected=expected))
            return [exact, FreshRows(self.fresh_rows, risk_rows, multiple_of=len(self.design.X))]
        if not self.random.are_normal:
            return super().truths(risk_rows)
        return [
            NormalTruth(self.weights, self.intercept, self.sigma, self.random.whiten),
            *super().truths(risk_rows),
        ]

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

    def _mean(self, X: np.ndarray) -> np.ndarray:
        return weighted_sum(X, self.weights, self.intercept)

    def _share_of_ones(self) -> float:
        if self.design:
            return float(ndtr(self._mean(self.design.X) / self.sigma).mean())
        score = score_of(self.random, self.weights)
        return float((score.probabilities * ndtr((self.intercept + score.values) / self.sigma)).sum())

    def _targets(self, mean: np.ndarray, noise: np.ndarray) -> np.ndarray:
        response = mean + self.sigma * noise
        return (response > 0).astype(np.int64) if self.task.classifies else response

    def _distribution(self, mean: np.ndarray) -> Targets:
        if not self.task.classifies:
            return Targets(mean[None], noise=self.sigma)
        return two_classes(ndtr(mean / self.sigma))


def _weights(
    given: Sequence[float] | None, signal_inputs: int | None, noise_inputs: int, columns: Sequence[str] | None
) -> np.ndarray:
    if columns and given is None and signal_inputs is None and not noise_inputs:
        return np.ones(len(columns))
    weights = checked_weights(given, signal_inputs, noise_inputs)
    if columns and len(weights) != len(columns):
        raise InputError(
            f"there are {len(weights)} weights for the {len(columns)} inputs {', '.join(columns)}. "
            "Give one for each, and a constant term as intercept."
        )
    return weights


def _checked_share(share: float, group_size: int | None) -> float:
    share = number("group_share", share)
    if not 0 <= share <= 1:
        raise InputError(f"group_share must be from 0 to 1, not {share:g}. It is a share of the variance.")
    if share and group_size is None:
        raise InputError("group_share needs group_size, the number of rows in a group.")
    return share
