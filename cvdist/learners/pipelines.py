"""Looking inside an estimator, without importing its library."""

from cvdist.learners.expressions import OWN_MODULE, Estimator


def steps_of(estimator: Estimator) -> list[Estimator]:
    """Return a pipeline's steps, or else the estimator alone."""
    is_pipeline = "Pipeline" in map(known_name, type(estimator).__mro__)
    return [step for _, step in estimator.steps] if is_pipeline else [estimator]


def known_name(cls: type) -> str | None:
    """Return the name of a class that is scikit-learn's own, or cvdist's."""
    return cls.__name__ if cls.__module__.startswith(("sklearn.", OWN_MODULE)) else None
