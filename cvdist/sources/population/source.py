"""A simulated population that resembles a user's table, and from which any number of rows can be drawn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.checks import whole
from cvdist.metrics.base import Metric, RowMetric, Targets
from cvdist.sources.base import Drawn, RowOrder, Source, Wanted
from cvdist.sources.population.pool import pool_of
from cvdist.sources.population.suitability import MAX_ROWS, check_size, holds_classes
from cvdist.sources.table import inputs_of, task_of
from cvdist.tables.dataset import Reading, read_table, source_of
from cvdist.truths.base import Fits, InputTable, Question, Replications, Rows, Truth
from cvdist.truths.rows import FreshRows, KnownRows, RowsTruth

PROBES = 1000  # the most rows of the pool on which a split's fit is scored
OWN_ERROR = (
    "Each ± is the simulation's own. It leaves out how far this population is from the source of the table's "
    "rows, which is often far more: sweep `half`, or see `cvdist advise --rows`."
)


class Population(Source):
    """The table's inputs, blurred; a response fitted to it; and fresh noise like its residuals.

    Candidates are numbers, the penalties of the built-in ridge learner, or else scikit-learn estimators.

    Parameters
    ----------
    path
        The table's file, relative to the study's.
    target
        The column to predict. Required.
    data
        In Python, a DataFrame in place of `path`.
    task
        "regression" or "classification". By default, it follows from the target and the loss.
    inputs
        The columns to use. By default, all that look like inputs.
    ignore
        Columns to leave out.
    categorical
        Columns to read as categories, such as postcodes.
    encoding
        The file's, such as "cp1252". By default, UTF-8.
    decimal
        "." or ",". By default, it is found from the file.
    sheet
        A workbook's sheet, by name. By default, the first.
    missing_values
        What stands for a missing cell, such as [-999]. By default NA, n/a, NaN, null and ?.
    groups
        The column that names each row's group. Whole groups are then drawn, and risks are for new ones.
    half
        Fit the population to a random half of the rows or groups: 1 and 2 are one pair, 3 and 4 another, and
        so on. Sweep it to see what the table leaves unknown. 0 is the whole table.
    """

    file_parameters = ("path",)
    shuffles_table = True
    knows_probabilities = True

    def __init__(
        self,
        wanted: Wanted,
        path: str | None = None,
        target: str | None = None,
        *,
        data: Any = None,
        task: str | None = None,
        inputs: Sequence[str] = (),
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        missing_values: Sequence[str | float] | None = None,
        groups: str | None = None,
        half: int = 0,
    ) -> None:
        reading = Reading(target, inputs, ignore, categorical, "median", encoding, decimal, MAX_ROWS)
        reading = replace(reading, groups=groups, sheet=sheet, missing_values=missing_values)
        read = read_table(source_of(path, data, target), reading)
        check_size(read)
        classifies, why = holds_classes(read, task, wanted.classes)
        self.data = read.as_classes() if classifies else read.as_numbers()
        self.task = task_of(self.data)
        self.data_digest = self.data.digest
        self.notes = [*read.notes, *why, OWN_ERROR]
        self.row_order = RowOrder.KEPT if groups is None else RowOrder.BY_GROUP
        self.pool = pool_of(self.data, whole("half", half, 0, 1000))
        self.inputs = inputs_of(self.data, wanted)
        self.table = self.pool.standardized if wanted.standardized else self.pool.as_read
        if self.inputs.medians is not None:  # a row lacks the cells that its parent in the table lacks
            self.table = InputTable(np.where(self.data.gaps[self.pool.parents], np.nan, self.pool.X))

    def sample(self, rng: np.random.Generator, n: int) -> Drawn:
        rows, y, groups, probes = self.draw_rows(rng, n)
        return Drawn(self.table.X[rows], y, groups, probes)

    def draw_rows(
        self, rng: np.random.Generator, n: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, np.ndarray]:
        """Draw rows of the pool, their targets and groups, and other rows to score the splits' fits on."""
        groups = None
        if self.pool.grouping:
            rows, groups, uniforms = self.pool.grouping.draw(rng, n)
            y = self.pool.targets(rows, uniforms)
        else:
            rows, y = self.pool.draw(rng, n)
        return rows, y, groups, rng.integers(len(self.pool.X), size=PROBES)

    def fresh_rows(self, key: np.uint64, count: int) -> Rows:
        rows, y = self.pool.draw(streams.generator(key), count)
        return Rows(self.table, rows, Targets.sure(y))

    def truths(self, risk_rows: int | None) -> list[Truth]:
        expected = Targets(self.pool.outcomes, self.pool.probabilities, is_sample=False)
        whole_pool = Rows(self.table, np.arange(len(self.pool.X)), expected=expected)
        return [PoolTruth(whole_pool, risk_rows or PROBES), FreshRows(self.fresh_rows, None)]


class PoolTruth(KnownRows):
    """Exact for the final fit. The splits' fits are many, so each is scored on a few rows of the pool."""

    is_exact = False

    def __init__(self, rows: Rows, most: int) -> None:
        super().__init__(rows)
        self.most = most

    def risks(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        if question.is_final:
            return super().risks(fits, metrics, question)
        probes = (_Probes(self.rows, self.most, isinstance(metric, RowMetric)) for metric in metrics)
        each = [truth.risks(fits, [metric], question) for truth, metric in zip(probes, metrics, strict=True)]
        return np.concatenate(each, axis=1)

    def values_held(self, n: int, inputs: int) -> int:
        return PROBES


class _Probes(RowsTruth):
    """The first of the rows that a replication's context lists. A metric of whole sets is biased on few."""

    def __init__(self, rows: Rows, most: int, few_will_do: bool) -> None:
        assert rows.expected
        self.rows = rows._replace(expected=rows.expected._replace(is_sample=True))
        self.most = most
        self.few_will_do = few_will_do

    def span(self, question: Question, owner: int, split: int, training_rows: int) -> tuple[int, int]:
        left_out = question.replications.n - training_rows  # 0 for a resample
        return 0, probe_count(left_out, self.most) if left_out > 0 and self.few_will_do else self.most

    def pieces(self, replications: Replications, owner: int, start: int, stop: int) -> Iterator[Rows]:
        yield self.rows.take(replications.contexts[owner][start:stop])


def probe_count(left_out: int, most: int) -> int:
    """Return on how many rows to score a fit that left out so many."""
    return min(4 * left_out + 4, most)
