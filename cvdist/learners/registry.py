"""The learners that a study can name by a word. Any other text is an estimator, written as in Python."""

import pkgutil
from collections.abc import Sequence

from cvdist.errors import InputError
from cvdist.learners.base import Learner
from cvdist.learners.candidates import expand
from cvdist.learners.estimator import EstimatorLearner

LEARNERS = {
    "pruned": "cvdist.learners.subsets:pruned",
    "full": "cvdist.learners.subsets:full",
}


def learners_of(entries: Sequence[object]) -> list[Learner]:
    """Build the learners that a study's `candidates` stand for. A grid gives several."""
    if not isinstance(entries, list | tuple) or not entries:
        raise InputError(f'candidates must be a list of estimators, such as ["Ridge()"], not {entries!r}.')
    learners: list[Learner] = []
    for entry in entries:
        word = entry.strip().lower() if isinstance(entry, str) else None
        if word in LEARNERS:
            learners.append(pkgutil.resolve_name(LEARNERS[word])())
        else:
            learners += map(EstimatorLearner, expand([entry]))
    return learners


def classify(learners: Sequence[Learner]) -> bool | None:
    """Tell whether the learners are classifiers. None where all of them suit either task."""
    by_kind = {learner.classifies: learner for learner in learners}
    if True in by_kind and False in by_kind:
        raise InputError(
            f"{by_kind[True]} is a classifier and {by_kind[False]} is not. Compare one kind at a time."
        )
    return True if True in by_kind else False if False in by_kind else None
