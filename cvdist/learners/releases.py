"""Letting one study file serve every release of scikit-learn, across which logistic regression changed."""

import contextlib
import inspect
import math
import warnings
from collections.abc import Iterator
from typing import Any

# No spelling of these arguments is quiet in every release, and none of these warnings is about a fit.
_ABOUT_SPELLING = (
    "'Cs?' was deprecated in version 1.10"
    "|Setting penalty=None will ignore the C and l1_ratio"
    "|The default value for l1_ratios will change from None to"
    "|The fitted attributes of LogisticRegressionCV will be simplified"
)
_L1_RATIOS = {"l1": 1.0, "l2": 0.0}


@contextlib.contextmanager
def any_spelling() -> Iterator[None]:
    """Let `C` and `Cs` pass without a warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", _ABOUT_SPELLING)
        yield


def for_this_release(maker: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    """Restate `penalty`, which is deprecated from 1.8 and gone in 1.10, as the arguments that replace it."""
    if "penalty" not in keywords or not maker.__module__.startswith("sklearn."):
        return keywords
    if maker.__name__ not in ("LogisticRegression", "LogisticRegressionCV"):
        return keywords
    own = inspect.signature(maker).parameters.get("penalty")
    if own is not None and own.default != "deprecated":
        return keywords
    penalty = keywords["penalty"]
    rest = {name: value for name, value in keywords.items() if name != "penalty"}
    tunes = maker.__name__.endswith("CV")
    if penalty == "elasticnet" and ("l1_ratios" if tunes else "l1_ratio") in rest:
        return rest
    if penalty is None and not tunes:
        return rest | {"C": math.inf}
    if penalty in ("l1", "l2"):
        return rest | ({"l1_ratios": (_L1_RATIOS[penalty],)} if tunes else {"l1_ratio": _L1_RATIOS[penalty]})
    return keywords
