"""Reading LogisticRegressionCV, LassoCV, ElasticNetCV, RidgeCV and GridSearchCV, of any release."""

from collections.abc import Callable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from cvdist.learners.compiled.arguments import NotCompiled, read_arguments
from cvdist.learners.compiled.base import TreeKernel, Twin
from cvdist.learners.compiled.lasso import Lasso
from cvdist.learners.compiled.logistic import Logistic
from cvdist.learners.compiled.ridge import Ridge
from cvdist.learners.compiled.shrinkage import Shrunk
from cvdist.learners.compiled.tuning.choosers import ByFolds, ByLeavingOneOut, Chooser, read_scoring
from cvdist.learners.compiled.tuning.folds import read_folding
from cvdist.learners.compiled.tuning.search import LinearSearch, PathSearch, Search, TreeSearch
from cvdist.learners.expressions import Estimator

_UNSET = "warn"  # scikit-learn's default for an argument whose default is about to change
_SOLVERS = "auto lbfgs newton-cg newton-cholesky newton-cd newton-cd-gram sag saga liblinear"


def read_logistic_cv(estimator: Estimator, scaled: bool) -> Twin:
    free = (
        "Cs alphas l1_ratios penalty cv scoring tol fit_intercept intercept_scaling random_state max_iter "
        "n_jobs use_legacy_attributes"
    )
    fixed: dict[str, list[Any]] = {
        "solver": _SOLVERS.split(),
        "class_weight": [None],
        "refit": [True],
        "dual": [False],
        "verbose": [0],
        "multi_class": ["auto"],
    }
    arguments = _without_unset(read_arguments(estimator, free, fixed))
    liblinear = arguments["solver"] == "liblinear"
    constant = float(arguments.get("intercept_scaling", 1) if liblinear else 1) * arguments["fit_intercept"]
    kernel = Logistic(False, False, constant, liblinear, arguments["tol"])
    twins = [
        Twin(kernel, (strength * ratio, strength * (1 - ratio)))
        for strength in _strengths(arguments)
        for ratio in _l1_ratios(arguments)
    ]
    metric = read_scoring(arguments.get("scoring"), classifies=True)
    chooser = ByFolds(read_folding(arguments["cv"], classifies=True), metric, adds_in_turn=True)
    return Twin(LinearSearch(twins, chooser, scaled), None)


def _strengths(arguments: Mapping[str, Any]) -> list[float]:
    """Read the penalties to try, from `Cs` or, since scikit-learn 1.10, from `alphas`.

    A whole number stands for so many, from strong to weak.
    """
    if "Cs" in arguments:
        given = arguments["Cs"]
        return list(
            1 / (np.logspace(-4, 4, given) if isinstance(given, Integral) else np.array(given, float))
        )
    given = arguments["alphas"]
    return list(np.logspace(4, -4, given) if isinstance(given, Integral) else np.array(given, float))


def _l1_ratios(arguments: Mapping[str, Any]) -> list[float]:
    if arguments.get("penalty") in ("l1", "l2"):
        return [float(arguments["penalty"] == "l1")]
    given = arguments.get("l1_ratios")
    return [0.0] if given is None else [float(ratio) for ratio in given]


def read_lasso_cv(estimator: Estimator, scaled: bool) -> Twin:
    free = (
        "alphas n_alphas eps l1_ratio cv fit_intercept precompute copy_X max_iter tol n_jobs random_state "
        "selection"
    )
    arguments = _without_unset(read_arguments(estimator, free, {"positive": [False], "verbose": [0]}))
    intercept = bool(arguments["fit_intercept"])
    kernel = Lasso(False, intercept)
    ratios = np.atleast_1d(arguments.get("l1_ratio", 1.0)).astype(float).tolist()
    chooser = ByFolds(read_folding(arguments["cv"], classifies=False), "squared")
    alphas = arguments.get("alphas")
    if not isinstance(alphas, Integral | None):
        falling = sorted(map(float, alphas), reverse=True)
        twins = [Twin(kernel, (alpha * ratio, alpha * (1 - ratio))) for ratio in ratios for alpha in falling]
        return Twin(LinearSearch(twins, chooser, scaled), None)
    if not all(ratios):
        raise NotCompiled("l1_ratio=0 needs a list of alphas")
    path = np.geomspace(1, arguments["eps"], int(arguments.get("n_alphas", alphas or 100))).tolist()
    twins = [Twin(kernel, (share, share * (1 - ratio) / ratio)) for ratio in ratios for share in path]
    return Twin(PathSearch(twins, chooser, scaled, intercept), None)


def read_ridge_cv(estimator: Estimator, scaled: bool) -> Twin:
    free = "alphas cv scoring fit_intercept gcv_mode store_cv_results store_cv_values"
    arguments = read_arguments(estimator, free, {"alpha_per_target": [False]})
    intercept = bool(arguments["fit_intercept"])
    twins = [Twin(Ridge(False, intercept), float(alpha)) for alpha in np.atleast_1d(arguments["alphas"])]
    chooser: Chooser
    if arguments["cv"] is not None:
        folding = read_folding(arguments["cv"], classifies=False)
        chooser = ByFolds(folding, read_scoring(arguments["scoring"], classifies=False))
    elif arguments["scoring"] in (None, "neg_mean_squared_error"):
        chooser = ByLeavingOneOut(intercept)
    else:
        raise NotCompiled("without cv, the kernel of RidgeCV takes no scoring")
    return Twin(LinearSearch(twins, chooser, scaled), None)


def read_grid_search(
    search: Estimator, scaled: bool, twin_of: Callable[[Estimator], Twin | None], is_linear: bool
) -> Twin | None:
    """Return None where no kernel is meant for what it tunes."""
    from sklearn.base import is_classifier

    found = [twin_of(point) for point in grid_points(search)]
    twins = [twin for twin in found if twin]
    if not twins:
        return None
    free = "estimator param_grid scoring cv n_jobs pre_dispatch error_score return_train_score"
    arguments = read_arguments(search, free, {"refit": [True], "verbose": [0]})
    kinds = {type(twin.kernel) for twin in twins}
    if len(twins) < len(found) or (len(kinds) > 1 and not is_linear):
        raise NotCompiled("its grid mixes kinds of estimators")
    if any(issubclass(kind, Search) for kind in kinds):
        raise NotCompiled("it tunes an estimator that tunes itself")
    folding = read_folding(arguments["cv"], is_classifier(search))
    has_trees = isinstance(twins[0].kernel, TreeKernel)
    if folding.draws_seed and (has_trees or Shrunk in kinds):
        raise NotCompiled("the kernel needs a random_state in a cv that shuffles for a random estimator")
    chooser = ByFolds(folding, read_scoring(arguments["scoring"], is_classifier(search)))
    if is_linear:
        return Twin(LinearSearch(twins, chooser, scaled), None)
    if scaled:
        raise NotCompiled("the kernel needs StandardScaler() inside this search, and not before it")
    return Twin((TreeSearch if has_trees else Search)(twins, chooser), None)


def grid_points(search: Estimator) -> Iterator[Estimator]:
    """Yield the estimator at each point of a GridSearchCV's grid, in its order."""
    from sklearn.base import clone
    from sklearn.model_selection import ParameterGrid

    for point in ParameterGrid(search.param_grid):
        yield clone(search.estimator).set_params(**clone(point, safe=False))


def _without_unset(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if repr(value) != repr(_UNSET)}
