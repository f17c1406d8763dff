"""Where two candidates are compared, intervals and tests are of the second's scores less the first's."""

from collections.abc import Callable
from typing import cast

import numpy as np

from cvdist.kernels.selection import TIE
from cvdist.schemes.data import Assessment, Collector, DataSets, Place, SplitFits, Splits


def difference(values: np.ndarray) -> np.ndarray:
    """Subtract the first candidate's values from the second's, and keep the axis of candidates.

    Values that differ only by rounding give 0, or the mean of many would seem to be a real difference.
    """
    gap = values[1:] - values[:1]
    return np.where(np.abs(gap) < TIE * np.abs(values[:1]), 0.0, gap)


class OfDifference:
    """Runs a collector on the difference as if that were one candidate. Both candidates get what it adds."""

    def __init__(self, make: Callable[[DataSets], Collector], data: DataSets) -> None:
        self.collector = make(cast(DataSets, _Subtracted(data)))

    def add(self, fits: SplitFits) -> None:
        self.collector.add(_subtracted(fits))

    def finish(self, assessment: Assessment) -> Assessment:
        own = Assessment(difference(assessment.estimate), difference(assessment.risk))
        found = self.collector.finish(own)._asdict()
        added = {
            name: each for name, each in found.items() if each is not None and getattr(own, name) is None
        }
        return assessment._replace(**{name: each.repeat(2, axis=0) for name, each in added.items()})


class _Subtracted:
    """Data sets whose fits give the difference, for a collector that makes fits of its own."""

    def __init__(self, data: DataSets) -> None:
        self._data = data

    def __getattr__(self, name: str) -> object:
        return getattr(self._data, name)

    def __len__(self) -> int:
        return len(self._data)

    def fit(self, splits: Splits, place: Place | None = None) -> SplitFits:
        return _subtracted(self._data.fit(splits, place))


def _subtracted(fits: SplitFits) -> SplitFits:
    """Subtract every value. That of `rows` has a meaning only where those are losses."""
    return SplitFits(fits.splits, difference(fits.rows), difference(fits.score), difference(fits.risk))
