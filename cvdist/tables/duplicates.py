"""Rows that repeat earlier ones."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cvdist.errors import counted

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def count_duplicates(X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> int:
    """Count the rows that repeat an earlier one, or give 0 where chance explains that many.

    Few distinct values repeat by chance, so the count is set against that of the columns shuffled apart.
    Copies within one group do not count, since they are never split.
    """
    columns = [y, *X.T]
    hashes = _row_hashes(columns)
    rows: np.ndarray | slice = slice(None)
    if groups is not None:
        rows = np.unique(_row_hashes([*columns, groups]), return_index=True)[1]
    found = _repeats(hashes[rows])
    if not found:
        return 0
    rng = np.random.default_rng(0)
    by_chance = _repeats(_row_hashes(rng.permutation(column[rows]) for column in columns))
    return found if by_chance == 0 or found > 3 * by_chance + 3 else 0


def duplicates_note(count: int, rows: int) -> str:
    return (
        f"{counted(count, 'row')} of {rows:,} duplicate earlier ones. A copy in the training set makes its "
        "twin look easy to predict: remove the copies, or give them one value in a column, and name "
        "that column as the groups (in params, or with --groups for advise)."
    )


def _row_hashes(columns: Iterable[np.ndarray]) -> np.ndarray:
    """Hash each row to 64 bits, a column at a time, so that the table is not copied."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        hashes = hashes * _MIXER + pd.util.hash_array(column + 0.0)  # the sum makes −0.0 into 0.0
    return hashes


def _repeats(hashes: np.ndarray) -> int:
    return len(hashes) - len(pd.unique(hashes))
