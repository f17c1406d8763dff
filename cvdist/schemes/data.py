"""What a scheme may ask of the data, and what it gets back. It knows no source, learner or metric."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np


class Splits(NamedTuple):
    """Row numbers by (data set, split, row). Shorter sets end in −1. One line may serve all data sets."""

    training: np.ndarray
    test: np.ndarray


class Place(NamedTuple):
    """Where some splits stand among their scheme's. A sampled truth gives each a share of its rows."""

    first: int  # the number of the first
    total: int  # how many the scheme has

    def after(self, splits: Splits) -> "Place":
        return Place(self.first + splits.test.shape[1], self.total)


class SplitFits(NamedTuple):
    """What the fits to some splits gave, by (candidate, data set, split). NaN marks a failure."""

    splits: Splits
    rows: np.ndarray  # for each test row too: its loss or, under a metric of whole sets, its prediction
    score: np.ndarray  # on the test set
    risk: np.ndarray


class Assessment(NamedTuple):
    """Each candidate's results under one splitting, by (candidate, data set)."""

    estimate: np.ndarray
    risk: np.ndarray
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    p_value: np.ndarray | None = None
    rejection: np.ndarray | None = None  # the sign of the estimate where the test rejects, and otherwise 0
    standard_error: np.ndarray | None = None  # of the estimate, where selection needs it


class DataSets(Protocol):
    """Some data sets of n rows each, with a model that can be fitted to their rows, and a metric."""

    @property
    def n(self) -> int: ...

    @property
    def keys(self) -> np.ndarray:
        """Each data set's stream of splits."""

    @property
    def has_row_losses(self) -> bool:
        """Whether the metric is a mean over rows. Otherwise it is one of whole sets."""

    @property
    def is_high_better(self) -> bool: ...

    @property
    def has_classes(self) -> bool:
        """Whether the strata are classes, and not quartiles."""

    @property
    def compares(self) -> bool:
        """Whether the difference of its two candidates is what counts."""

    @property
    def needs_standard_errors(self) -> bool:
        """Whether a candidate will be selected by this metric's estimates and their standard errors."""

    def __len__(self) -> int: ...

    def chunks(self, splits: int) -> Iterator[range]:
        """Yield the numbers of that many splits, as few at a time as memory allows."""

    def order(self) -> np.ndarray:
        """Give the rows as a split by position meets them, by (data set or 1, row).

        That is their own order, unless they come group by group. Then it is a random one.
        """

    def strata(self) -> np.ndarray:
        """Give each row's class, or its target's quartile, as a whole number by (data set, row)."""

    def groups(self) -> np.ndarray:
        """Give each row's group by (data set, row), numbered as they first appear."""

    def arrays(self, rows: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray | None]:
        """Give X, y and the groups at some rows of the first data set."""

    def build(self, text: str) -> Any:
        """Make the object that a study names."""

    def fit(self, splits: Splits, place: Place | None = None) -> SplitFits:
        """Fit and score. Without a place, no truth is found, and the risk of a sound fit is 0."""

    def measure(self, rows: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Score the sets `test`, whose rows' losses or predictions are `rows`."""

    def apparent(self) -> Assessment:
        """Give the fit to all rows, scored on them. It is made once."""

    def no_information(self) -> np.ndarray:
        """Give the score of the fit to all rows where targets and predictions are paired at random."""


class Collector(Protocol):
    """Takes a splitting's fits as they come, and then refines the assessment."""

    def add(self, fits: SplitFits) -> None: ...

    def finish(self, assessment: Assessment) -> Assessment: ...


class Estimation(Protocol):
    """Takes the fits that some splittings share as they come, and then assesses each splitting."""

    def add(self, fits: SplitFits) -> None: ...

    def finish(self) -> list[Assessment]: ...
