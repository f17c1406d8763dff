"""Values as Python text or, where they are too large or have no such text, as data that travel beside it."""

import dataclasses
import enum
import functools
import hashlib
import inspect
import io
import math
import sys
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.study.capture.definitions import is_local

Write = Callable[[Any], str]
MOST_ITEMS = 1000


def home_of(value: Any) -> tuple[str, str] | None:
    """The module and name by which to import it, as public as can be."""
    module = getattr(value, "__module__", None) or ("scipy.special" if isinstance(value, np.ufunc) else "")
    name = callable(value) and (getattr(value, "__name__", None) or getattr(value, "name", None))
    parts = module.split(".") if isinstance(module, str) and module != "__main__" else []
    for home in (".".join(parts[:end]) for end in range(1, len(parts) + 1)):
        if isinstance(name, str) and getattr(sys.modules.get(home), "__dict__", {}).get(name) is value:
            return home, name
    return ("numpy", name) if isinstance(name, str) and vars(np).get(name) is value else None


def spelt(value: Any, write: Write) -> str | None:
    def call(maker: str, *values: Any, **named: Any) -> str:
        return f"{maker}({', '.join([*map(write, values), *(f'{k}={write(v)}' for k, v in named.items())])})"

    kind = type(value)
    if kind is float and not math.isfinite(value):
        return f'float("{value}")'
    if value is None or kind in (bool, int, float, complex, str, bytes, range, slice):
        return repr(value)
    if kind in (list, tuple, set, frozenset, dict):
        return _container(value, write) if _size(value) <= MOST_ITEMS else None
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufU":
        if not 0 < value.size <= MOST_ITEMS:
            return None
        return call(f"{write(np)}.array", value.tolist(), dtype=value.dtype.str) + "[()]" * (
            kind is not np.ndarray
        )
    if isinstance(value, enum.Enum):
        return call(write(kind), value.value)
    if isinstance(value, PurePath | Fraction):
        return call(write(Fraction if kind is Fraction else Path), str(value))
    if kind is functools.partial:
        return call(write(kind), value.func, *value.args, **value.keywords)
    if kind in (staticmethod, classmethod):
        return call(kind.__name__, value.__func__)
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return call(write(kind), *value)
    if kind.__name__.endswith("_frozen") and hasattr(value, "dist"):  # one of SciPy's distributions
        family = getattr(sys.modules.get("scipy.stats"), str(value.dist.name), None)
        return call(write(family), *value.args, **value.kwds) if type(family) is type(value.dist) else None
    arguments = _arguments(value)
    return None if arguments is None else call(write(kind), **arguments)


def _size(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value
    return sum(_size(each) if isinstance(each, list | tuple | dict) else 1 for each in items)


def _container(value: Any, write: Write) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{write(key)}: {write(each)}' for key, each in value.items())}}}"
    if isinstance(value, set | frozenset):
        return f"{type(value).__name__}({write(sorted(value, key=repr))})"
    items = ", ".join(map(write, value))
    return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"


def _arguments(value: Any) -> dict[str, Any] | None:
    """Those that make it again, if it is no more: an unfitted estimator, a splitter or a dataclass."""
    kind, state = type(value), getattr(value, "__dict__", None)
    is_known = dataclasses.is_dataclass(kind) or hasattr(kind, "get_params") or hasattr(kind, "get_n_splits")
    if state is None or not is_known:
        return None
    parameters = inspect.signature(kind).parameters
    given = {name: state[name] for name in parameters if name in state}
    try:
        twin = vars(kind(**given))
    except Exception:
        return None
    if twin.keys() != state.keys() or not all(_is_same(twin[name], each) for name, each in state.items()):
        return None
    return {name: each for name, each in given.items() if not _is_same(each, parameters[name].default)}


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and type(a) in (int, float, str, tuple, dict) and repr(a) == repr(b))


def carried(value: Any, write: Write) -> tuple[str, bytes]:
    """A name that changes with its content, and its pickle. The notebook's own code in it is written out."""

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, each: Any) -> str | None:
            if each is np.random.mtrand._rand:  # whose state is another in every session
                return f"{write(np)}.random.mtrand._rand"
            return write(each) if is_local(each) and each.__module__ == "__main__" else None

    try:
        Pickler(file := io.BytesIO()).dump(value)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"a {type(value).__name__} that the study uses cannot be sent to the workers: {error}. "
            "Make it inside the model's __init__."
        ) from None
    shape = f" of shape {tuple(value.shape)}" if isinstance(getattr(value, "shape", None), tuple) else ""
    digest = hashlib.sha256(_content(value) or file.getvalue()).hexdigest()[:16]
    return f"{type(value).__name__}{shape}, {digest}", file.getvalue()


def _content(value: Any) -> bytes | None:
    """Equal tables have other pickles, by how they came about."""
    if isinstance(value, pd.Series | pd.DataFrame):
        frame = pd.DataFrame(value)
        types = [repr(getattr(each, "categories", np.empty(0)).tolist()) + str(each) for each in frame.dtypes]
        columns = [pd.Series(frame.index.to_flat_index()), *(column for _, column in frame.items())]
        hashes = (
            pd.util.hash_pandas_object(c.map(repr) if c.dtype == object else c, index=False) for c in columns
        )
        return repr([frame.columns.tolist(), types]).encode() + b"".join(
            each.to_numpy().tobytes() for each in hashes
        )
    if isinstance(value, np.ndarray) and type(value) is np.ndarray and not value.dtype.hasobject:
        return repr(value.dtype).encode() + value.tobytes()
    return None
