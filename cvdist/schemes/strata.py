"""The strata that `stratify = true` keeps in proportion: classes, or the quartiles of a numeric target."""

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.splits import by_first_appearance


def strata_of(y: np.ndarray, classifies: bool) -> np.ndarray:
    """Give each row's stratum, numbered as they first appear. `y` and the result are (data set, row)."""
    if y.ndim > 2:
        raise InputError("stratify = true needs one target, and y has several columns. Remove it.")
    if classifies or y.dtype.kind not in "iuf":
        return numbered(y)
    return by_first_appearance(_quartiles(y))


def numbered(labels: np.ndarray) -> np.ndarray:
    """Number the labels of each data set as they first appear. Both arrays are (data set, row)."""
    codes = np.unique(labels, return_inverse=True)[1]
    return by_first_appearance(codes.reshape(labels.shape))


def _quartiles(y: np.ndarray) -> np.ndarray:
    """Code the quartiles as 0, 2, 4 and 6, by a rule that treats y and −y alike.

    Equal values stay together. Where they lie on both sides of a cut, they are a stratum of their own, so
    only a constant target has a single stratum. A lone row on a cut goes to the side that holds more of it.
    If it is halved, it joins the outer quartile, or at the median stands alone.
    """
    n = y.shape[1]
    order = np.argsort(y, axis=1)
    below, through = _ends_of_ties(np.take_along_axis(y, order, axis=1))
    cuts = n * np.array([0.25, 0.5, 0.75])
    of_ties = np.searchsorted(cuts, below, side="right") + np.searchsorted(cuts, through, side="left")

    middle = np.arange(n) + 0.5
    of_lone_rows = 2 * (middle > cuts[0]) + (middle >= cuts[1]) + (middle > cuts[1]) + 2 * (middle >= cuts[2])

    codes = np.empty(y.shape, np.int64)
    np.put_along_axis(codes, order, np.where(through - below > 1, of_ties, of_lone_rows), axis=1)
    return codes


def _ends_of_ties(ascending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count, for each of the sorted values (data set, rank), those below it and those not above it."""
    n = ascending.shape[1]
    rises = ascending[:, 1:] != ascending[:, :-1]
    below = np.zeros(ascending.shape, np.int64)
    below[:, 1:] = np.where(rises, np.arange(1, n), 0)
    through = np.full(ascending.shape, n)
    through[:, :-1] = np.where(rises, np.arange(1, n), n)
    return np.maximum.accumulate(below, axis=1), np.minimum.accumulate(through[:, ::-1], axis=1)[:, ::-1]
