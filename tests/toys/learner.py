import numpy as np

from cvdist.learners.base import Learner, LinearFit


class Median(Learner):
    """Predicts the training set's median."""

    label = "median"
    is_linear = True

    def fit(self, training):
        return LinearFit(np.append(np.zeros(training.X.shape[1]), np.median(training.y)))
