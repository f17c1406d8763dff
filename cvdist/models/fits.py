"""What a scheme asks of a model: fits to many design sets, and their losses on test sets."""

from typing import Any, NamedTuple, Protocol

import numpy as np


class Declined(str):
    """A note that the kernels hand every fit on to scikit-learn. That costs time, and changes no value."""


class Scored(NamedTuple):
    """What fits gave. The axes are (candidate, data set, split, …), and NaN marks a fit that failed."""

    rows: np.ndarray  # (…, test row): its loss. Under a `Metric`, its prediction, maybe with one more axis.
    risk: np.ndarray


class Fitter(Protocol):
    """Fits a model's candidates to rows of a batch's data, which are in the order that is split.

    A value depends only on its own replication and rows: not on the batch, nor on the other splits.
    """

    y: np.ndarray  # (replication, n)
    groups: np.ndarray | None  # likewise

    def inputs(self, replication: int) -> Any:
        """X of the replication at that position in the batch."""

    def score(
        self,
        owners: np.ndarray,
        design: np.ndarray,
        test: np.ndarray,
        *,
        targets: np.ndarray | None = None,
        risks: bool = True,
    ) -> Scored:
        """Fit each candidate to each design set, and score it on the test set.

        `owners` gives each data set's position in the batch, and may repeat. `design` and `test` are row
        numbers of shape (data set, split, rows), in any order and perhaps repeated. Shorter sets end in −1,
        and what is returned there is never read. `targets`, of the shape of `test`, takes each y from
        another row than its x. Without `risks`, the risks are never read.
        """
