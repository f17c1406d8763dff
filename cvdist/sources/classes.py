"""What the synthetic sources of classes share."""

import numpy as np

from cvdist.errors import InputError
from cvdist.metrics.base import Targets


def class_targets(probabilities: np.ndarray) -> Targets:
    """Return the targets of rows whose classes have the probabilities (class, row)."""
    outcomes = np.broadcast_to(np.arange(len(probabilities))[:, None], probabilities.shape)
    return Targets(outcomes, probabilities)


def two_classes(of_event: np.ndarray) -> Targets:
    """Return the targets of rows that have these probabilities of the second class."""
    return class_targets(np.array([1 - of_event, of_event]))


def class_counts(n: int, shares: np.ndarray) -> np.ndarray:
    """Give each class round(n × its share) rows. The first takes those that are left."""
    later = np.round(n * shares[1:]).astype(np.int64)
    counts = np.append(n - later.sum(), later)
    if counts.min() < 1:
        raise InputError(
            f"with fixed_events, a sample of n = {n:,} has no row of a class whose share is "
            f"{shares[counts.argmin()]:.3g}. Use a larger n."
        )
    return counts
