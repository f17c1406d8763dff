"""The kinds of value that a study's keys take, each with its limits and its message."""

import json
import math
import re
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    JsonValue,
)

from cvdist.errors import unknown
from cvdist.fields import bare, one_of, whole_number
from cvdist.models.registry import BUILT_IN
from cvdist.simulation.recipe import COMPILED, SCIKIT_LEARN
from cvdist.study.entries import checked, ratio
from cvdist.study.values import canonical, distinct, label, listed

MAX_N = 1_000_000
MAX_REPLICATIONS = 10**10

# Dimensions, variables and columns of the store and the summary, which a swept key must not hide.
TAKEN = re.compile(
    r"experiment|scheme|n|gamma(_effective|_numerator|_denominator)?|replications?(_needed)?|failed|flags"
    r"|selected|best|tied|near|candidates|n_test|folds|best_risk"
    r"|(estimate|risk|risk_refit|mse(_variance|_bias|_cross|_refit)?|p_correct|p_not_over|p_selected_\d+)(_se)?"
)


def _finite(value: Any) -> Any:
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        raise ValueError(f"{value!r}: NaN and infinity are not allowed. Give a finite number.") from None
    except TypeError:
        raise ValueError(f"{value!r} is not a number, text, a list or a table. Put it in quotes.") from None
    return value


def _model(value: str) -> str:
    if ":" in value:
        return value.strip()
    if value.strip().lower() not in BUILT_IN:
        raise ValueError(f'{unknown("model", value, BUILT_IN)} Name your own as "file.py:Name".')
    return value.strip().lower()


def _swept_key(key: str) -> str:
    if key != "candidates" and TAKEN.fullmatch(key.lower()):
        raise ValueError(f"{key!r} is already a dimension or column, so it cannot be swept. Rename it.")
    if not key.isidentifier() or key.startswith("__"):
        raise ValueError(f"{key!r} cannot be the name of a parameter. Use letters, digits and _.")
    return key


def _swept_values(values: Any) -> list[Any] | dict[str, Any]:
    """A table's keys are the labels of its values."""
    if values == {}:
        raise ValueError("the table is empty. Give at least one value.")
    values = _finite(values if isinstance(values, dict) else distinct(listed(values)))
    if len({label(value) for value in values}) < len({canonical(value) for value in values}):
        raise ValueError("one value is given both with and without quotes. Keep one.")
    return values


def _positive(value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value < math.inf:
        raise ValueError(f"{value!r} is not a number greater than 0.")
    return value


def _level(value: Any) -> float:
    if type(value) is not float or not 0 < value < 1:
        raise ValueError(
            f"{value!r} is not between 0 and 1. It is the share of intervals that should cover, such as 0.95."
        )
    return value


def _engine(value: Any) -> str:
    engines = {"compiled": COMPILED, "scikitlearn": SCIKIT_LEARN, "sklearn": SCIKIT_LEARN}
    if bare(value) not in engines:
        raise ValueError(unknown("engine", value, [COMPILED, SCIKIT_LEARN]))
    return engines[bare(value)]


def _name(name: str) -> str:
    if not re.fullmatch(r"[^\W_][\w .+=-]{0,99}", name) or name[-1] in " ." or name == "zarr.json":
        raise ValueError(
            f"{name!r} cannot name a folder of the store. Use up to 100 letters, digits, spaces "
            "and . _ + = -, and start with a letter or digit."
        )
    return name


AsList = BeforeValidator(listed)
Distinct = AfterValidator(lambda values: list(dict.fromkeys(values)))
Value = Annotated[JsonValue, BeforeValidator(_finite)]
Name = Annotated[str, AfterValidator(_name)]
SweptKey = Annotated[str, AfterValidator(_swept_key)]
Replications = Annotated[int, whole_number(1, MAX_REPLICATIONS)]
BlockSize = Annotated[int, whole_number(1, 1 << 24)]
Positive = Annotated[float, BeforeValidator(_positive)]
SchemeEntry = Annotated[Any, BeforeValidator(checked)]
Keep = Annotated[Literal["replications", "summary"], one_of("value", ("replications", "summary"))]
ModelName = Annotated[str, AfterValidator(_model)]
SweptValues = Annotated[Any, BeforeValidator(_swept_values)]
Level = Annotated[float, BeforeValidator(_level)]
Engine = Annotated[str, BeforeValidator(_engine)]
Sizes = Annotated[list[Annotated[int, whole_number(2, MAX_N)]], AsList, Distinct]
Ratios = Annotated[list[Annotated[str, BeforeValidator(ratio)]], AsList, Distinct]
