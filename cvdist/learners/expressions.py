"""Estimators written as in Python, "make_pipeline(StandardScaler(), SVC(C=3))". The text is never run."""

import ast
import functools
import importlib
import inspect
import operator
import pkgutil
from typing import Any, NoReturn

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.learners.releases import for_this_release

# Anything with scikit-learn's interface. scikit-learn is optional, and has no annotations.
Estimator = Any

OWN_MODULE = "cvdist.learners.shrinkage"
_OWN_ESTIMATORS = ("FirthLogistic", "ShrunkLogistic")

_EXAMPLE = 'Write an estimator as in Python, with plain values: "Ridge(alpha=0.5)".'
_OWN_CODE = "For code of your own, list the estimator in a subclass of cvdist.EstimatorModel."
_BUILDERS = ("make_pipeline", "make_union", "make_column_transformer", "make_scorer")
_WORDS = {
    "nan": np.nan,
    "inf": np.inf,
    "object": object,
    "float": float,
    "int": int,
    "bool": bool,
    "str": str,
}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_EXPERIMENTAL = {"Iterative": "enable_iterative_imputer", "Halving": "enable_halving_search_cv"}
# The commonest come first, since each takes time to import.
_MODULES = (
    "linear_model pipeline preprocessing tree neighbors svm ensemble dummy impute compose decomposition "
    "discriminant_analysis naive_bayes neural_network kernel_ridge feature_selection model_selection "
    "gaussian_process gaussian_process.kernels cross_decomposition kernel_approximation calibration "
    "multiclass multioutput isotonic cluster random_projection manifold semi_supervised "
    "covariance mixture metrics"
)


def require_sklearn() -> None:
    try:
        import sklearn  # noqa: F401
    except ImportError:
        raise InputError('estimators need scikit-learn. Run: pip install "cvdist[sklearn]"') from None


def build(text: str) -> Any:
    """Make the object that `text` describes: literals, lists, and calls that make estimators."""
    require_sklearn()
    try:
        return _value(ast.parse(text.strip(), mode="eval").body)
    except InputError as error:
        raise InputError(f"{shortened(text)!r}: {error}") from None
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError) as error:
        raise InputError(f"{shortened(text)!r}: {getattr(error, 'msg', error)}. {_EXAMPLE}") from None


def shortened(text: object) -> str:
    whole = str(text)
    return whole if len(whole) <= 120 else f"{whole[:119]}…"


def describe(value: Any) -> str:
    """Return text from which `build` makes the same object. A repr would cut long lists short."""
    if isinstance(value, np.ndarray | np.generic):
        return describe(value.tolist())
    if isinstance(value, list | tuple):
        items = ", ".join(map(describe, value))
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{describe(key)}: {describe(each)}' for key, each in value.items())}}}"
    if isinstance(value, np.ufunc | type) and _numpy(value.__name__) is value:
        return f"np.{value.__name__}"
    if isinstance(value, type) and value in _WORDS.values():
        return value.__name__
    if type(value).__name__ == "make_column_selector":
        return f"make_column_selector({', '.join(f'{k}={describe(v)}' for k, v in vars(value).items())})"
    if inspect.isfunction(value):
        return f"{value.__module__.partition('._')[0]}.{value.__name__}"
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return repr(value)
    return _described_estimator(value)


def _described_estimator(value: Estimator) -> str:
    cls = type(value)
    given = {name: describe(each) for name, each in value.get_params(deep=False).items()}
    defaults = {name: describe(each.default) for name, each in inspect.signature(cls).parameters.items()}
    arguments = ", ".join(f"{name}={text}" for name, text in given.items() if text != defaults.get(name))
    module = "" if cls.__module__.startswith(("sklearn.", OWN_MODULE)) else f"{cls.__module__}."
    text = f"{module}{cls.__name__}({arguments})"
    for name, held in vars(value).items():
        if name not in given and isinstance(held, dict) and "transform" in held:  # as set_output leaves it
            text += f".set_output(transform={held['transform']!r})"
    return text


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Call(func=function, args=args, keywords=keywords):
            maker = _maker(function)
            named = {str(each.arg): _value(each.value) for each in keywords}
            return maker(*map(_value, args), **for_this_release(maker, named))
        case ast.Name(id=word) if word in _WORDS:
            return _WORDS[word]
        case ast.Attribute(ast.Name("np" | "numpy" | "math"), word) if _numpy(word) is not None:
            return _numpy(word)
        case ast.Name() | ast.Attribute():
            found = _named(_dotted(node))
            if isinstance(found, type):
                raise InputError(f"write {ast.unparse(node)}(), with brackets.")
            return found
        case ast.List(elts=items):
            return [*map(_value, items)]
        case ast.Tuple(elts=items):
            return tuple(map(_value, items))
        case ast.Dict(keys=keys, values=values) if all(keys):
            return {_value(key): _value(value) for key, value in zip(keys, values, strict=True) if key}
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _combined(_OPERATORS[type(sign)], _value(left), _value(right))
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise InputError(f"{shortened(ast.unparse(node))} is not a plain value. {_OWN_CODE}") from None


def _maker(node: ast.expr) -> Any:
    match node:
        case ast.Name(id="float"):
            return float
        case ast.Attribute(ast.Call() as made, "set_output"):
            return getattr(_value(made), "set_output", None) or _refuse("only a transformer has set_output")
        case ast.Attribute(ast.Name("np" | "numpy")) | ast.Name(id="range"):
            _refuse(f"{ast.unparse(node)} is not run, so write out the values that it gives")
    maker = _named(_dotted(node))
    if not isinstance(maker, type) and maker.__name__ not in _BUILDERS:
        _refuse(f"{maker.__name__} does not make an estimator")
    return maker


def _combined(sign: Any, left: Any, right: Any) -> Any:
    """Do arithmetic on numbers, or on a Gaussian process's kernels."""
    if not all(isinstance(each, int | float) or hasattr(each, "hyperparameters") for each in (left, right)):
        _refuse("only numbers and kernels can be added or multiplied")
    if isinstance(left, int) and isinstance(right, int):
        rough = sign(float(left), right)
        if abs(rough) > 2**63:
            return rough  # whole numbers have no bound, and a tower of them would take for ever
    return sign(left, right)


def _numpy(name: str) -> Any:
    """Look up one of NumPy's constants, types of number or elementwise functions."""
    found = vars(np).get(name)
    is_type = isinstance(found, type) and issubclass(found, np.generic)
    return found if is_type or isinstance(found, float | np.ufunc) else None


def _dotted(node: ast.expr) -> str:
    name = ast.unparse(node)
    if not all(map(str.isidentifier, name.split("."))):
        _refuse(f"{shortened(name)} is not run")
    if name.startswith(("np.", "numpy.")):
        _refuse(f"{name} is not one of NumPy's constants or elementwise functions")
    return name


def _refuse(reason: str) -> NoReturn:
    raise InputError(f"{reason}. {_EXAMPLE} {_OWN_CODE}")


@functools.cache
def _named(name: str) -> Any:
    """Find something public of scikit-learn's or cvdist's, or another's estimator by its full name."""
    known: list[str] = []
    package, _, last = name.rpartition(".")
    if last in _OWN_ESTIMATORS and package in ("", "cvdist"):
        return getattr(importlib.import_module(OWN_MODULE), last)
    for start, switch in _EXPERIMENTAL.items():
        if last.startswith(start):
            importlib.import_module(f"sklearn.experimental.{switch}")
    for each in _MODULES.split():
        if package in ("", f"sklearn.{each}"):
            module = importlib.import_module(f"sklearn.{each}")
            names = getattr(module, "__all__", None) or [n for n in vars(module) if _is_own(module, n)]
            if last in names and callable(getattr(module, last, None)):
                return getattr(module, last)
            known += names
    if known:
        classes = sorted(each for each in (*known, *_OWN_ESTIMATORS) if each[0].isupper())
        hint = unknown("estimator", last, classes).partition(" Choose from")[0]
        raise InputError(f'{hint} Another package\'s needs its full name, such as "lightgbm.LGBMRegressor".')
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"cannot import {name}: {error}. Check the name, and install its package.") from None
    is_builder = last in _BUILDERS and inspect.isfunction(found)
    if not is_builder and not (isinstance(found, type) and hasattr(found, "get_params")):
        raise InputError(f"{name} is not an estimator class. {_EXAMPLE}")
    return found


def _is_own(module: Any, name: str) -> bool:
    return not name.startswith("_") and getattr(vars(module)[name], "__module__", "") == module.__name__
