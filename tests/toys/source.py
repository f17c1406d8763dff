import numpy as np

from cvdist.sources.base import Drawn, Source
from cvdist.task import REGRESSION, TWO_CLASSES


class Ring(Source):
    """y is the distance from the centre plus noise or, for classes, whether that is over `radius`.

    Parameters
    ----------
    radius
        Where the second class begins.
    """

    def __init__(self, wanted, radius=1.0):
        self.task = TWO_CLASSES if wanted.classes else REGRESSION
        self.radius = radius

    def sample(self, rng, n):
        X = rng.standard_normal((n, 2))
        y = np.hypot(*X.T) + 0.3 * rng.standard_normal(n)
        return Drawn(X, (y > self.radius).astype(int) if self.task.classifies else y)
