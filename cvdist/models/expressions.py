"""Estimators written as in Python, "make_pipeline(StandardScaler(), SVC(C=3))". The text is never run."""

import ast
import functools
import importlib
import inspect
import pkgutil
from typing import Any

import numpy as np

from cvdist.errors import InputError, unknown

_EXAMPLE = 'Write an estimator as in Python, with plain values: "Ridge(alpha=0.5)".'
_BUILDERS = ("make_pipeline", "make_union", "make_column_transformer")
# The commonest come first, since each takes time to import.
_MODULES = (
    "linear_model pipeline preprocessing tree neighbors svm ensemble dummy impute compose decomposition "
    "discriminant_analysis naive_bayes neural_network kernel_ridge feature_selection model_selection "
    "gaussian_process gaussian_process.kernels cross_decomposition kernel_approximation calibration "
    "multiclass isotonic cluster random_projection manifold semi_supervised covariance"
)


def require_sklearn() -> None:
    try:
        import sklearn  # noqa: F401
    except ImportError:
        raise InputError('estimators need scikit-learn. Run: pip install "cvdist[sklearn]"') from None


def build(text: str) -> Any:
    """The object that `text` describes: literals, lists, and calls that make estimators or their parts."""
    require_sklearn()
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except InputError as error:
        raise InputError(f"{text!r}: {error}") from None
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{text!r}: {getattr(error, 'msg', error)}. {_EXAMPLE}") from None


def describe(value: Any) -> str:
    """Text from which `build` makes the same object. An estimator's repr would cut long lists short."""
    if isinstance(value, np.ndarray | np.generic):
        return describe(value.tolist())
    if isinstance(value, list | tuple):
        items = ", ".join(map(describe, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if inspect.isfunction(value):
        return f"{value.__module__.partition('._')[0]}.{value.__name__}"
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return repr(value)
    cls, given = type(value), {name: describe(each) for name, each in value.get_params(deep=False).items()}
    defaults = {name: describe(each.default) for name, each in inspect.signature(cls).parameters.items()}
    arguments = ", ".join(f"{name}={text}" for name, text in given.items() if text != defaults.get(name))
    module = "" if cls.__module__.startswith("sklearn.") else f"{cls.__module__}."
    return f"{module}{cls.__name__}({arguments})"


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Call(func=ast.Name() | ast.Attribute() as name, args=args, keywords=keywords):
            maker = _named(ast.unparse(name))
            if not isinstance(maker, type) and maker.__name__ not in _BUILDERS:
                raise InputError(f"{maker.__name__} does not make an estimator. {_EXAMPLE}")
            return maker(*map(_value, args), **{str(each.arg): _value(each.value) for each in keywords})
        case ast.Name(id="nan" | "inf" as word):
            return float(word)
        case ast.Name() | ast.Attribute():
            if isinstance(found := _named(ast.unparse(node)), type):
                raise InputError(f"write {ast.unparse(node)}(), with brackets.")
            return found
        case ast.List(elts=items):
            return [*map(_value, items)]
        case ast.Tuple(elts=items):
            return tuple(map(_value, items))
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise InputError(f"{ast.unparse(node)} is not a plain value. {_EXAMPLE}") from None


@functools.cache
def _named(name: str) -> Any:
    """Something public of scikit-learn's, or by its full name another package's estimator class."""
    known: list[str] = []
    package, _, last = name.rpartition(".")
    for each in _MODULES.split():
        if package in ("", f"sklearn.{each}"):
            module = importlib.import_module(f"sklearn.{each}")
            names = getattr(module, "__all__", None) or [n for n in vars(module) if _is_own(module, n)]
            if last in names and callable(getattr(module, last, None)):
                return getattr(module, last)
            known += names
    if known:
        classes = sorted(each for each in known if each[0].isupper())
        hint = unknown("estimator", last, classes).partition(" Choose from")[0]
        raise InputError(f'{hint} Another package\'s needs its full name, such as "lightgbm.LGBMRegressor".')
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot import {name}: {error}. Check the name, and install its package.") from None
    if not isinstance(found, type) or not hasattr(found, "get_params"):
        raise InputError(f"{name} is not an estimator class. {_EXAMPLE}")
    return found


def _is_own(module: Any, name: str) -> bool:
    return not name.startswith("_") and getattr(vars(module)[name], "__module__", "") == module.__name__
