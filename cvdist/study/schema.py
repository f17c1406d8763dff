"""The keys of a study file, their defaults and their limits."""

import json
import math
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StrictBool,
    model_validator,
)

from cvdist.errors import unknown
from cvdist.models.registry import BUILT_IN
from cvdist.schemes.ratios import parse_ratio
from cvdist.schemes.registry import SCHEMES

MAX_FILE_BYTES = 1_000_000
MAX_N = MAX_CELLS = 1_000_000
MAX_REPLICATIONS = 10**10

# Dimensions, variables and columns of the store and the summary, which a swept key must not hide.
_TAKEN = re.compile(
    r"experiment|scheme|n|gamma(_effective|_numerator|_denominator)?|replications?(_needed)?|failed|flags"
    r"|selected|best|tied|near|candidates|n_test|folds|best_risk"
    r"|(estimate|risk|risk_refit|mse(_variance|_bias|_cross|_refit)?|p_correct|p_not_over|p_selected_\d+)(_se)?"
)


def canonical(value: Any) -> str:
    """Text that is equal for equal values, such as 1 and 1.0."""

    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.dumps(json.loads(json.dumps(value), parse_float=number), sort_keys=True, ensure_ascii=False)


def label(value: Any) -> str:
    return value if isinstance(value, str) else canonical(value)


def distinct(values: Iterable[Any]) -> list[Any]:
    """The values in their order, each once."""
    first: dict[str, Any] = {}
    for value in values:
        first.setdefault(canonical(value), value)
    return list(first.values())


def whole_number(low: int, high: int) -> BeforeValidator:
    def check(value: Any) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if isinstance(value, str) and re.fullmatch(r"\s*\d{1,20}\s*", value):
            value = int(value)
        if type(value) is not int or not low <= value <= high:
            raise ValueError(f"{value!r} is not a whole number from {low:,} to {high:,}.")
        return value

    return BeforeValidator(check)


def _listed(value: Any) -> list[Any]:
    values = value if isinstance(value, list) else [value]
    if not values:
        raise ValueError("the list is empty. Give at least one value.")
    return values


def _finite(value: Any) -> Any:
    try:
        json.dumps(value, allow_nan=False)
    except ValueError:
        raise ValueError(f"{value!r}: NaN and infinity are not allowed. Give a finite number.") from None
    except TypeError:
        raise ValueError(f"{value!r} is not a number, text, a list or a table. Put it in quotes.") from None
    return value


def one_of(kind: str, words: Iterable[str]) -> BeforeValidator:
    def check(value: Any) -> str:
        word = re.sub(r"[\s_-]", "", str(value)).lower()
        if word not in words:
            raise ValueError(unknown(kind, value, words))
        return word

    return BeforeValidator(check)


def _ratio(value: Any) -> str:
    word = re.sub(r"[\s_-]", "", str(value)).lower().replace("leaveoneout", "loo")
    return word if word in ("all", "loo") else str(parse_ratio(value))


def _model(value: str) -> str:
    if ":" in value:
        return value.strip()
    if value.strip().lower() not in BUILT_IN:
        raise ValueError(f'{unknown("model", value, BUILT_IN)} Name your own as "file.py:Name".')
    return value.strip().lower()


def _swept_key(key: str) -> str:
    if _TAKEN.fullmatch(key.lower()):
        raise ValueError(f"{key!r} is already a dimension or column, so it cannot be swept. Rename it.")
    if not key.isidentifier() or key.startswith("__"):
        raise ValueError(f"{key!r} cannot be the name of a parameter. Use letters, digits and _.")
    return key


def _swept_values(values: list[Any]) -> list[Any]:
    values = distinct(values)
    if len({label(value) for value in values}) < len(values):
        raise ValueError("one value is given both with and without quotes. Keep one.")
    return values


def _name(name: str) -> str:
    if not re.fullmatch(r"[^\W_][\w .+=-]{0,99}", name) or name[-1] in " ." or name == "zarr.json":
        raise ValueError(
            f"{name!r} cannot name a folder of the store. Use up to 100 letters, digits, spaces "
            "and . _ + = -, and start with a letter or digit."
        )
    return name


_List = BeforeValidator(_listed)
_Distinct = AfterValidator(lambda values: list(dict.fromkeys(values)))
Value = Annotated[JsonValue, BeforeValidator(_finite)]
Name = Annotated[str, AfterValidator(_name)]
SweptKey = Annotated[str, AfterValidator(_swept_key)]
Replications = Annotated[int, whole_number(1, MAX_REPLICATIONS)]
BlockSize = Annotated[int, whole_number(1, 1 << 24)]
Keep = Annotated[Literal["replications", "summary"], one_of("value", ("replications", "summary"))]


class Table(BaseModel):
    """A TOML table that refuses unknown keys, and suggests the nearest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError(f"{table!r} is not a table of keys. {cls.__doc__}")
        for key in table:
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return table


class Experiment(Table):
    """An experiment's keys go under a header such as [experiments.first]."""

    model: Annotated[str, AfterValidator(_model)]
    n: Annotated[list[Annotated[int, whole_number(2, MAX_N)]], _List, _Distinct]
    replications: Replications
    gamma: Annotated[list[Annotated[str, BeforeValidator(_ratio)]], _List, _Distinct] = [
        str(Fraction(i, 10)) for i in range(1, 10)
    ]
    schemes: Annotated[list[Annotated[str, one_of("scheme", SCHEMES)]], _List, _Distinct] = [
        "holdout",
        "kfold",
    ]
    permutations: Annotated[int, whole_number(1, 1_000_000)] = 100
    shuffle: StrictBool = False
    gap: Annotated[int, whole_number(0, MAX_N)] = 0
    candidates: Annotated[list[Value], _List] | None = None
    params: dict[str, Value] = {}
    sweep: dict[SweptKey, Annotated[list[Value], _List, AfterValidator(_swept_values)]] = {}
    keep: Keep = "replications"
    block_size: BlockSize | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in self.params.keys() & self.sweep.keys():
            raise ValueError(f"{key!r} is in both params and sweep. Keep it in one.")
        if "candidates" in self.params:
            raise ValueError("candidates is a key of the experiment. Move it out of params.")
        if self.gap and (self.shuffle or "permutation" in self.schemes):
            raise ValueError("gap needs contiguous test sets, so it cannot go with shuffle or permutation.")
        ratios = sum(n - 1 if "all" in self.gamma else len(self.gamma) for n in self.n)
        if (cells := ratios * len(self.schemes) * self.points) > MAX_CELLS:
            raise ValueError(f"{cells:,} cells are past the limit of {MAX_CELLS:,}. Ask for fewer values.")
        return self

    @property
    def points(self) -> int:
        return math.prod(len(values) for values in self.sweep.values())


class StudyFile(Table):
    """A study has `replications` and at least one table such as [experiments.first]."""

    seed: Annotated[int, whole_number(0, 2**64 - 1)] = 0
    replications: Replications | None = None
    keep: Keep = "replications"
    block_size: BlockSize | None = None
    experiments: dict[Name, Experiment] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _hand_down(cls, study: Any) -> Any:
        for key in study.keys() & (Experiment.model_fields.keys() - cls.model_fields.keys()):
            raise ValueError(
                f"{key!r} is an experiment's key. Put it under a header such as [experiments.first]."
            )
        if not isinstance(experiments := study.get("experiments"), dict):
            return study
        shared = {key: study[key] for key in ("replications", "keep", "block_size") if key in study}
        filled = {name: shared | own if isinstance(own, dict) else own for name, own in experiments.items()}
        return study | {"experiments": filled}
