"""A user's table as the population."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvdist.errors import InputError
from cvdist.learners.base import Inputs
from cvdist.sources.base import Drawn, RowOrder, Source, Wanted
from cvdist.tables.dataset import Dataset, Reading, read_table, source_of
from cvdist.task import REGRESSION, Task
from cvdist.truths.base import Truth
from cvdist.truths.rows import OtherRows


class Table(Source):
    """Each replication draws n of the table's rows without replacement, and the rest give the risk.

    Parameters
    ----------
    path
        The table's file, relative to the study's.
    target
        The column to predict. Required.
    data
        In Python, a DataFrame in place of `path`.
    inputs
        The columns to use. By default, all that look like inputs.
    ignore
        Columns to leave out.
    categorical
        Columns to read as categories, such as postcodes.
    missing
        For a missing input: fill in the "median", "drop" the row, or "keep" NaN. A pipeline with an imputer
        sees NaN in place of the median.
    encoding
        The file's, such as "cp1252". By default, UTF-8.
    decimal
        "." or ",". By default, it is found from the file.
    sheet
        A workbook's sheet, by name. By default, the first.
    missing_values
        What stands for a missing cell, such as [-999]. By default NA, n/a, NaN, null and ?.
    groups
        The column that names each row's group. Whole groups are then drawn.
    """

    file_parameters = ("path",)
    shuffles_table = True

    def __init__(
        self,
        wanted: Wanted,
        path: str | None = None,
        target: str | None = None,
        *,
        data: Any = None,
        inputs: Sequence[str] = (),
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        missing: str = "median",
        encoding: str | None = None,
        decimal: str | None = None,
        sheet: str | None = None,
        missing_values: Sequence[str | float] | None = None,
        groups: str | None = None,
    ) -> None:
        reading = Reading(target, inputs, ignore, categorical, missing, encoding, decimal, groups=groups)
        reading = replace(reading, sheet=sheet, missing_values=missing_values)
        read = read_table(source_of(path, data, target), reading)
        classifies = bool(read.target.categories) if wanted.classes is None else wanted.classes
        self.data = read.as_classes() if classifies else read.as_numbers()
        self.task = task_of(self.data)
        if self.task.classes == 2:
            self.prevalence = float(self.data.y.mean())
        self.inputs = inputs_of(self.data, wanted)
        self.X = self.data.X if self.inputs.medians is None else np.where(self.data.gaps, np.nan, self.data.X)
        self.data_digest = self.data.digest
        self.notes = read.notes
        self.finite_rows = len(self.data.y)
        self.row_order = RowOrder.KEPT if groups is None else RowOrder.BY_GROUP

    def check_n(self, n: int) -> None:
        rows = len(self.data.y)
        if n >= rows:
            raise InputError(
                f"n = {n:,} leaves none of the {rows:,} usable rows of {self.data.file} to measure the risk "
                f"on. Use a smaller n, such as {rows // 2:,}; `cvdist advise` works at the table's own size."
            )
        if self.data.groups is None:
            return
        most = rows - np.bincount(self.data.groups).max()
        if n > most:
            remedy = f"Use an n of at most {most:,}." if most else "It has only one: name another column."
            raise InputError(
                f"n = {n:,} may leave no group of {self.data.file} to measure the risk on. {remedy}"
            )

    def sample(self, rng: np.random.Generator, n: int) -> Drawn:
        """Draw n rows, or whole groups with the last cut short. The context lists the other rows."""
        self.check_n(n)
        groups = self.data.groups
        rows = rng.permutation(len(self.data.y))
        if groups is None:
            return Drawn(self.X[rows[:n]], self.data.y[rows[:n]], None, rows[n:])
        turns = rng.permutation(groups.max() + 1)[groups[rows]]
        places = np.argsort(turns, kind="stable")[:n]
        drawn = rows[places]
        return Drawn(self.X[drawn], self.data.y[drawn], groups[drawn], rows[turns > turns[places[-1]]])

    def truths(self, risk_rows: int | None) -> list[Truth]:
        return [OtherRows(self.X, self.data.y, self.data.groups, risk_rows)]


def task_of(data: Dataset) -> Task:
    return Task(data.target.labels) if data.target.categories else REGRESSION


def inputs_of(data: Dataset, wanted: Wanted) -> Inputs:
    """Describe a table's columns. Where a learner imputes, the reader's medians are left to the others."""
    medians = None
    if wanted.gaps and data.gaps.any() and not np.isnan(data.X).any():
        medians = data.X[data.gaps.argmax(axis=0), np.arange(data.X.shape[1])]
    return Inputs(data.columns, data.left_out, medians)
