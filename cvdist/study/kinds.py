"""The kinds of value that a study's keys take, each with its limits and its message."""

import json
import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, GetPydanticSchema, JsonValue, WithJsonSchema

from cvdist.errors import unknown
from cvdist.fields import bare, one_of, suggested, whole_number
from cvdist.learners.engines import COMPILED, SCIKIT_LEARN
from cvdist.models.reports import RULES
from cvdist.sources.registry import SOURCES
from cvdist.study.entries import FOLDS_SHAPE, RATIO_SHAPE, checked_entry, entry_shape, ratio
from cvdist.study.metrics import checked_metric, metric_shape
from cvdist.study.values import canonical, distinct, label, listed, one_or_more

MAX_N = 1_000_000
MAX_REPLICATIONS = 10**10

# Dimensions, variables and columns of the store and the summary, which a swept key must not hide.
TAKEN = re.compile(
    r"experiment|scheme|n|gamma(_effective|_numerator|_denominator)?|replications?(_needed)?|failed|flags"
    r"|selected|best|tied|near|candidates|n_test|folds|best_risk"
    r"|(estimate|risk|risk_refit|mse(_variance|_bias|_cross|_refit)?|p_correct|p_not_over|p_selected_\d+)(_se)?"
)


def _finite(value: object) -> object:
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
    if value.strip().lower() not in SOURCES:
        raise ValueError(f'{unknown("model", value, SOURCES)} Name your own as "file.py:Name".')
    return value.strip().lower()


def _swept_key(key: str) -> str:
    if key in ("n", "gamma", "folds"):
        raise ValueError(f"{key!r} is already a dimension. List its values outside sweep: {key} = [...].")
    if key != "candidates" and TAKEN.fullmatch(key.lower()):
        raise ValueError(f"{key!r} is already a dimension or column, so it cannot be swept. Rename it.")
    if not key.isidentifier() or key.startswith("__"):
        raise ValueError(f"{key!r} cannot be the name of a parameter. Use letters, digits and _.")
    return key


def _swept_values(given: object) -> object:
    """Check a swept parameter's values: one, a list, or a table whose keys label them."""
    if given == {}:
        raise ValueError("the table is empty. Give at least one value.")
    values = given if isinstance(given, dict) else distinct(listed(given))
    _finite(values)
    if len({label(value) for value in values}) < len({canonical(value) for value in values}):
        raise ValueError("one value is given both with and without quotes. Keep one.")
    return values


def _level(value: object) -> float:
    if type(value) is not float or not 0 < value < 1:
        raise ValueError(
            f"{value!r} is not between 0 and 1. It is the share of intervals that should cover, such as 0.95."
        )
    return value


def _engine(value: object) -> str:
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


# A list, for which a lone value may stand.
AsList = GetPydanticSchema(
    BeforeValidator(listed).__get_pydantic_core_schema__,
    lambda schema, handler: one_or_more(handler(schema)["items"]),
)
AsListOrNone = GetPydanticSchema(
    BeforeValidator(listed).__get_pydantic_core_schema__,
    lambda schema, handler: one_or_more(handler(schema)["items"], fewest=0),
)
Distinct = AfterValidator(distinct)

Value = Annotated[JsonValue, BeforeValidator(_finite), WithJsonSchema({})]
Positive = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Level = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_level)]
Replications = Annotated[int, whole_number(1, MAX_REPLICATIONS)]
Size = Annotated[int, whole_number(2, MAX_N)]
Ratio = Annotated[str, BeforeValidator(ratio), WithJsonSchema(RATIO_SHAPE)]
Rule = Annotated[str, one_of("rule", RULES), WithJsonSchema(suggested(RULES))]
Folds = Annotated[int | str, WithJsonSchema(FOLDS_SHAPE)]
Name = Annotated[str, AfterValidator(_name)]
ModelName = Annotated[str, AfterValidator(_model), WithJsonSchema(suggested(SOURCES))]
Engine = Annotated[str, BeforeValidator(_engine), WithJsonSchema(suggested([COMPILED, SCIKIT_LEARN]))]
SweptKey = Annotated[str, AfterValidator(_swept_key)]
SweptValues = Annotated[Any, BeforeValidator(_swept_values)]
MetricEntry = Annotated[
    Any,
    BeforeValidator(checked_metric),
    GetPydanticSchema(get_pydantic_json_schema=lambda *_: metric_shape()),
]
SchemeEntry = Annotated[
    Any, BeforeValidator(checked_entry), GetPydanticSchema(get_pydantic_json_schema=lambda *_: entry_shape())
]
