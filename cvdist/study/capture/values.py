"""Values as Python text or, where they are too large or have no such text, as data that travel beside it."""

import dataclasses
import enum
import functools
import hashlib
import inspect
import io
import math
import sys
from collections.abc import Callable, Collection
from fractions import Fraction
from pathlib import Path, PurePath
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from cvdist.errors import InputError
from cvdist.study.capture.definitions import is_local

Write = Callable[[object], str]  # gives an expression for any value
MOST_ITEMS = 1000


def home_of(value: object) -> tuple[str, str] | None:
    """Find the module and the name by which to import a value, as public as can be."""
    module = getattr(value, "__module__", None) or ("scipy.special" if isinstance(value, np.ufunc) else "")
    name = callable(value) and (getattr(value, "__name__", None) or getattr(value, "name", None))
    if not isinstance(name, str):
        return None
    parts = module.split(".") if isinstance(module, str) and module != "__main__" else []
    for end in range(1, len(parts) + 1):
        home = ".".join(parts[:end])
        if getattr(sys.modules.get(home), "__dict__", {}).get(name) is value:
            return home, name
    return ("numpy", name) if vars(np).get(name) is value else None


def spelt(value: Any, write: Write) -> str | None:
    """Write an expression that makes the value again, if it is small and of a kind that has one."""

    def call(maker: str, *values: object, **named: object) -> str:
        arguments = [write(each) for each in values]
        arguments += [f"{name}={write(each)}" for name, each in named.items()]
        return f"{maker}({', '.join(arguments)})"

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
        array = call(f"{write(np)}.array", value.tolist(), dtype=value.dtype.str)
        return array if kind is np.ndarray else f"{array}[()]"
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


def _size(value: Collection[object]) -> int:
    items = value.values() if isinstance(value, dict) else value
    return sum(_size(each) if isinstance(each, list | tuple | dict) else 1 for each in items)


def _container(value: Collection[object], write: Write) -> str:
    if isinstance(value, dict):
        pairs = [f"{write(key)}: {write(each)}" for key, each in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, set | frozenset):
        return f"{type(value).__name__}({write(sorted(value, key=repr))})"
    items = ", ".join(map(write, value))
    if isinstance(value, list):
        return f"[{items}]"
    return f"({items},)" if len(value) == 1 else f"({items})"


def _arguments(value: object) -> dict[str, object] | None:
    """Find the arguments that make an unfitted estimator, a splitter or a dataclass again, if any do."""
    kind = type(value)
    state = getattr(value, "__dict__", None)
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


def _is_same(a: object, b: object) -> bool:
    return a is b or (type(a) is type(b) and type(a) in (int, float, str, tuple, dict) and repr(a) == repr(b))


def carried(value: Any, write: Write) -> tuple[str, bytes]:
    """Pickle a value, and give it a name that changes with its content. A notebook's code is written out."""

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, each: object) -> str | None:
            if each is np.random.mtrand._rand:  # whose state is another in every session
                return f"{write(np)}.random.mtrand._rand"
            return write(each) if is_local(each) and each.__module__ == "__main__" else None

    file = io.BytesIO()
    try:
        Pickler(file).dump(value)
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


def _content(value: object) -> bytes | None:
    """Return bytes that are equal for equal tables or arrays, which their pickles need not be."""
    if isinstance(value, pd.Series | pd.DataFrame):
        frame = pd.DataFrame(value)
        types = [repr(getattr(each, "categories", np.empty(0)).tolist()) + str(each) for each in frame.dtypes]
        columns = [pd.Series(frame.index.to_flat_index()), *(column for _, column in frame.items())]
        return repr([frame.columns.tolist(), types]).encode() + b"".join(map(_hashes, columns))
    if isinstance(value, np.ndarray) and type(value) is np.ndarray and not value.dtype.hasobject:
        return repr(value.dtype).encode() + value.tobytes()
    return None


def _hashes(column: pd.Series) -> bytes:
    hashable = column.map(repr) if column.dtype == object else column
    return pd.util.hash_pandas_object(hashable, index=False).to_numpy().tobytes()
