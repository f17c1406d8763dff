"""Which estimators are compiled, and which predict by a linear function."""

import contextlib
from collections.abc import Callable

from cvdist.learners.compiled import discriminant, lasso, logistic, neighbours, ridge, shrinkage
from cvdist.learners.compiled.arguments import NotCompiled, read_arguments
from cvdist.learners.compiled.base import Twin
from cvdist.learners.compiled.trees import boosting, forest, histogram
from cvdist.learners.compiled.tuning import readers as tuning
from cvdist.learners.expressions import OWN_MODULE, Estimator
from cvdist.learners.pipelines import known_name, steps_of

# By the class's name. A reader is told whether a StandardScaler comes first, and may raise NotCompiled.
READERS: dict[str, Callable[[Estimator, bool], Twin | None]] = {
    "LinearRegression": ridge.read_least_squares,
    "Ridge": ridge.read_ridge,
    "RidgeClassifier": ridge.read_ridge,
    "Lasso": lasso.read_lasso,
    "ElasticNet": lasso.read_lasso,
    "LinearDiscriminantAnalysis": discriminant.read_discriminant,
    "LogisticRegression": logistic.read_logistic,
    "FirthLogistic": shrinkage.read_firth,
    "ShrunkLogistic": shrinkage.read_shrunk,
    "LogisticRegressionCV": tuning.read_logistic_cv,
    "LassoCV": tuning.read_lasso_cv,
    "ElasticNetCV": tuning.read_lasso_cv,
    "RidgeCV": tuning.read_ridge_cv,
    "GridSearchCV": lambda search, scaled: tuning.read_grid_search(
        search, scaled, twin_of, is_linear(search)
    ),
    "KNeighborsRegressor": neighbours.read_neighbours,
    "KNeighborsClassifier": neighbours.read_neighbours,
    "DecisionTreeRegressor": forest.read_tree,
    "DecisionTreeClassifier": forest.read_tree,
    "RandomForestRegressor": forest.read_forest,
    "RandomForestClassifier": forest.read_forest,
    "GradientBoostingRegressor": boosting.read_boosting,
    "GradientBoostingClassifier": boosting.read_boosting,
    "HistGradientBoostingRegressor": histogram.read_histogram_boosting,
    "HistGradientBoostingClassifier": histogram.read_histogram_boosting,
}

# Whatever their arguments. Where they give probabilities, those are the logistic function of the score.
_LINEAR = """LinearRegression Ridge RidgeCV RidgeClassifier RidgeClassifierCV
    Lasso LassoCV ElasticNet ElasticNetCV
    Lars LarsCV LassoLars LassoLarsCV LassoLarsIC BayesianRidge ARDRegression HuberRegressor QuantileRegressor
    TheilSenRegressor OrthogonalMatchingPursuit SGDRegressor LinearSVR LinearSVC Perceptron
    LinearDiscriminantAnalysis LogisticRegression LogisticRegressionCV FirthLogistic ShrunkLogistic"""


def twin_of(estimator: Estimator) -> Twin | None:
    """Return an estimator's compiled form, or None if no kernel is meant for its kind.

    Raises NotCompiled where there is such a kernel, and it cannot stand in for this estimator.
    """
    *transformers, last = steps_of(estimator)
    if any(map(_is_sampler, transformers)):
        return None
    family = next((known_name(base) for base in type(last).__mro__ if known_name(base) in READERS), None)
    if family is None or (family == "GridSearchCV" and not _has_kernel(last.estimator)):
        return None
    if known_name(type(last)) != family:
        raise NotCompiled(f"it is a subclass of {family}, which may change anything")
    if transformers and not _is_one_scaler(estimator, transformers):
        raise NotCompiled(f"only StandardScaler() can be compiled before {family}")
    try:
        if estimator is not last:
            read_arguments(estimator, "steps memory verbose transform_input", {})
        for scaler in transformers:
            read_arguments(scaler, "copy", {"with_mean": [True], "with_std": [True]})
        return READERS[family](last, bool(transformers))
    except NotCompiled:
        raise
    except Exception as error:  # a release may change what an argument holds
        raise NotCompiled(f"its arguments cannot be read ({type(error).__name__}: {error})") from error


def is_linear(estimator: Estimator) -> bool:
    *transformers, last = steps_of(estimator)
    if type(estimator).__module__ == "imblearn.pipeline":  # whose samplers act only on the training rows
        if [known_name(type(each)) for each in transformers if not _is_sampler(each)] not in (
            [],
            ["StandardScaler"],
        ):
            return False
    elif transformers and not _is_one_scaler(estimator, transformers):
        return False
    if known_name(type(last)) == "GridSearchCV":
        with contextlib.suppress(TypeError, ValueError):  # a grid that scikit-learn will refuse
            return is_linear(last.estimator) and all(map(is_linear, tuning.grid_points(last)))
    return known_name(type(last)) in _LINEAR.split() and getattr(last, "multi_class", None) != "multinomial"


def minds_separation(estimator: Estimator) -> bool:
    """Tell whether an estimator is logistic regression without a penalty, or one of the remedies for that."""
    last = steps_of(estimator)[-1]
    if known_name(type(last)) == "LogisticRegression":
        return logistic.is_unpenalized(last)
    return type(last).__module__ == OWN_MODULE


def _is_sampler(step: Estimator) -> bool:
    return hasattr(step, "fit_resample")


def _has_kernel(estimator: Estimator) -> bool:
    return known_name(type(steps_of(estimator)[-1])) in READERS


def _is_one_scaler(pipeline: Estimator, transformers: list[Estimator]) -> bool:
    return [known_name(type(each)) for each in (pipeline, *transformers)] == ["Pipeline", "StandardScaler"]
