"""What a source is, and the samples that it draws."""

import contextlib
import enum
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from cvdist import streams
from cvdist.learners.base import Inputs
from cvdist.metrics.base import Targets
from cvdist.task import REGRESSION, Task
from cvdist.truths.base import Rows, Truth
from cvdist.truths.rows import FreshRows


@dataclass(frozen=True)
class Sample:
    """What a model's `sample` may return in place of the pair X, y.

    `groups` labels each row, for schemes with `group = true`. `context` is passed on to `risk`.
    """

    X: Any
    y: Any
    _: KW_ONLY
    groups: Any = None
    context: Any = None


class Drawn(NamedTuple):
    """One sample as the engine holds it, or with a first axis of replications, many."""

    X: Any  # (row, input)
    y: np.ndarray  # class codes, for classes
    groups: np.ndarray | None = None
    context: Any = None  # for the truth. Of many samples, it is a list.
    given_y: Any = None  # the targets as a user's own `fit` and `loss` take them
    singles: "Sequence[Drawn] | None" = None  # each of many, where plain fits need more than the arrays


class RowOrder(enum.Enum):
    """What the order of a sample's rows means."""

    KEPT = "kept"  # it is that of time, or of independent draws
    BY_GROUP = "by group"  # nothing, but a group's rows are side by side


class Wanted(NamedTuple):
    """What the rest of a study asks of its source."""

    classes: bool | None = (
        None  # whether the learners or the loss are for classes. None where they suit both.
    )
    gaps: bool = False  # whether a learner wants to see missing cells
    standardized: bool = False  # whether X should be a column of ones, and then standardized inputs
    lags: int = 0  # of a series: the most that a learner reads


class Source:
    """Draws samples. A subclass gives `sample`, and takes a study's `params` as keywords after `wanted`.

    Its docstring is its entry in `cvdist models`.
    """

    task: Task = REGRESSION
    row_order = RowOrder.KEPT
    shuffles_table = False  # whether it draws a table's rows at random, which loses any order in time
    knows_probabilities = False  # whether its truths' rows have the distribution of each one's class
    inputs = Inputs()
    notes: Sequence[str] = ()
    solved: str | None = None  # a sentence on the true model, where it was stated by its strength
    prevalence: float | None = None  # of two classes: the second's share of the population
    counts_separation = False  # whether that is recorded unasked, for a learner that minds it
    file_parameters: Sequence[str] = ()  # the parameters that name files
    data_digest: str | None = None  # of its table, as that was read
    finite_rows: int | None = None  # how many rows it has, if it draws them without replacement
    _input_count: int | None = None

    def sample(self, rng: np.random.Generator, n: int) -> Drawn:
        raise NotImplementedError

    def check_n(self, n: int) -> None:
        """Raise InputError if it cannot give n rows."""

    def truths(self, risk_rows: int | None) -> list[Truth]:
        """Return the ways to find a fit's true metric, best first."""
        return [FreshRows(self.fresh_rows, risk_rows)]

    def default_candidates(self) -> list[Any]:
        if self.task.classifies:
            return ["make_pipeline(StandardScaler(), LogisticRegression())"]
        return ["LinearRegression()"]

    def draw(self, key: np.uint64, n: int) -> Drawn:
        """Draw the sample of one stream."""
        return self.sample(streams.generator(key), n)

    def draw_many(self, keys: np.ndarray, n: int) -> Drawn:
        """Draw the samples of many streams. A source may do this faster, but with the same values."""
        samples = [self.draw(key, n) for key in keys]
        groups = None if samples[0].groups is None else np.array([each.groups for each in samples])
        X = np.stack([np.asarray(each.X) for each in samples])
        y = np.stack([each.y for each in samples])
        are_arrays = isinstance(samples[0].X, np.ndarray) and samples[0].given_y is None
        return Drawn(
            X, y, groups, [each.context for each in samples], singles=None if are_arrays else samples
        )

    def fresh_rows(self, key: np.uint64, count: int) -> Rows:
        """Draw rows on which to score a fit."""
        drawn = self.draw(key, count)
        return Rows.all_of(drawn.X, drawn=Targets.sure(drawn.y), groups=drawn.groups, given_y=drawn.given_y)

    def input_count(self, n: int) -> int:
        """Return the number of columns of X."""
        for key in np.arange(20 if self._input_count is None else 0, dtype=np.uint64):
            with contextlib.suppress(Exception):  # a user's sample may fail, which is counted later
                self._input_count = self.draw(key, n).X.shape[1]
                break
        return self._input_count or 0

    def stratify_by_value(self, n: int) -> bool:
        """Tell whether each value of y is a stratum. Otherwise its quartiles are."""
        return self.task.classifies


class NormalDrawsSource(Source):
    """A source whose samples are a function of standard normal draws, which can be made for many at once."""

    def normals_needed(self, n: int) -> int:
        raise NotImplementedError

    def from_normals(self, normals: np.ndarray, n: int) -> Drawn:
        """Make a sample of each line of `normals`."""
        raise NotImplementedError

    def sample(self, rng: np.random.Generator, n: int) -> Drawn:
        many = self.from_normals(rng.standard_normal((1, self.normals_needed(n))), n)
        return Drawn(many.X[0].copy(), many.y[0], None if many.groups is None else many.groups[0])

    def draw_many(self, keys: np.ndarray, n: int) -> Drawn:
        many = self.from_normals(streams.normals(keys, self.normals_needed(n)), n)
        return many._replace(context=[None] * len(keys))
