"""Counting the samples on which logistic regression without a penalty has no finite weights."""

import numpy as np

from cvdist.learners.compiled.shrinkage import unpenalized
from cvdist.learners.likelihood import is_separated
from cvdist.simulation.samples import Samples


def separated(samples: Samples) -> np.ndarray:
    """Return 1 for each sample whose two classes are separated, and 0 for the others.

    It is NaN for a sample with missing cells. A kernel's finite fit settles most samples at once.
    """
    replications, n = samples.y.shape
    found = np.full(replications, np.nan)
    every = samples.sets(np.arange(replications), np.broadcast_to(np.arange(n), (replications, 1, n)))
    for alike, classes in samples.by_classes(every):
        if len(classes) == 1:
            found[alike] = 1.0
        elif len(alike):
            found[alike] = 0.0
            for owner in alike[np.isnan(unpenalized(every.only(alike), classes)[:, -1])].tolist():
                found[owner] = is_separated(*every.one(owner))
    return found
