"""Where scikit-learn's releases grow different trees from the same seed."""

import functools
from typing import NamedTuple

import numpy as np


class Release(NamedTuple):
    """The habits of one release."""

    tie: float  # inputs that differ by no more count as equal
    short_run: int  # runs up to this length are sorted by insertion
    has_friedman: bool  # whether criterion="friedman_mse" is more than another name for squared error
    rounds_max_samples: bool  # or else it rounds a share of the rows down
    draws_by_weight: bool  # whether a forest's class weights are chances in its resamples
    steps_by_means: bool  # whether boosting's Newton step is a ratio of means, or else of sums
    totals_by_bins: bool  # whether histogram boosting adds up a root's bins, or else its rows
    alternates_rows: bool  # whether it adds up a bin's odd rows apart from its even ones
    quantile_method: str  # of histogram boosting's bins


@functools.cache
def installed() -> Release:
    import sklearn

    version = tuple(int(part) for part in sklearn.__version__.split(".")[:2] if part.isdigit())
    return Release(
        tie=float(np.float32(1e-7)) if version >= (1, 8) else 0.0,
        short_run=15 if version >= (1, 9) else 1,
        has_friedman=version < (1, 9),
        rounds_max_samples=version < (1, 9),
        draws_by_weight=version >= (1, 9),
        steps_by_means=version < (1, 10),
        totals_by_bins=version >= (1, 7),
        alternates_rows=version >= (1, 10),
        quantile_method="averaged_inverted_cdf" if version >= (1, 9) else "midpoint",
    )
