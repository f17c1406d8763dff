"""Keeping a resampled row's copies on one side of the folds that an estimator makes for itself."""

import numpy as np

from cvdist.learners.expressions import Estimator
from cvdist.learners.pipelines import steps_of


def tunes_itself(estimator: Estimator) -> bool:
    """Tell whether the estimator, or its last step, runs K-fold on the very rows that it is given."""
    from sklearn.model_selection import KFold, StratifiedKFold

    *before, last = steps_of(estimator)
    arguments = last.get_params(deep=False)
    if "cv" not in arguments or any(hasattr(step, "fit_resample") for step in before):
        return False
    if arguments["cv"] is None:
        return (
            "gcv_mode" not in arguments and type(last).__name__ != "RidgeClassifierCV"
        )  # these use a formula
    return isinstance(arguments["cv"], int | KFold | StratifiedKFold)


def keep_copies_together(estimator: Estimator, y: np.ndarray, origins: np.ndarray, classifies: bool) -> None:
    """Set the estimator's `cv` to its own splits of the distinct rows, each row with its copies."""
    from sklearn.model_selection import check_cv

    last = steps_of(estimator)[-1]
    firsts = np.sort(np.unique(origins, return_index=True)[1])
    splitter = check_cv(last.cv, y[firsts], classifier=classifies)
    splitter.n_splits = min(splitter.n_splits, len(firsts))
    splits = []
    for _, test in splitter.split(firsts, y[firsts]):
        is_tested = np.isin(origins, origins[firsts[test]])
        splits.append((np.flatnonzero(~is_tested), np.flatnonzero(is_tested)))
    last.set_params(cv=splits)
