"""The keys of a study file, their defaults, and which go together."""

import math
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cvdist.errors import unknown
from cvdist.fields import whole_number
from cvdist.schemes.registry import SCHEMES, Method
from cvdist.simulation.recipe import INNER_GAMMA
from cvdist.study.entries import Entry, entry_of, misplaced
from cvdist.study.kinds import (
    MAX_N,
    AsList,
    BlockSize,
    Engine,
    Keep,
    Level,
    ModelName,
    Name,
    Positive,
    Ratios,
    Replications,
    SchemeEntry,
    Sizes,
    SweptKey,
    SweptValues,
    Value,
)
from cvdist.study.values import canonical, distinct, exact

MAX_CELLS = 1_000_000


class Keys(BaseModel):
    """A TOML table that refuses unknown keys, and suggests the nearest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError(f"{table!r} is not a table of keys. {cls.__doc__}")
        for key in table:
            if key not in cls.model_fields:
                raise ValueError(cls._unknown(key))
        return table

    @classmethod
    def _unknown(cls, key: str) -> str:
        return unknown("key", key, cls.model_fields)


class Until(Keys):
    """Write until = { statistic = "mse", se = 0.001 }, or with relative_se, or { optimum = "mse" }."""

    statistic: str | None = None
    se: Positive | None = None
    relative_se: Positive | None = None
    optimum: str | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if set(self.model_dump(exclude_none=True)) not in (
            {"statistic", "se"},
            {"statistic", "relative_se"},
            {"optimum"},
        ):
            raise ValueError(f"these keys do not make one rule. {Until.__doc__}")
        return self

    @property
    def judged(self) -> str:
        return self.optimum or self.statistic or ""


class Experiment(Keys):
    """An experiment's keys go under a header such as [experiments.first]."""

    model: ModelName
    n: Sizes
    replications: Replications
    gamma: Ratios = [str(Fraction(i, 10)) for i in range(1, 10)]
    schemes: Annotated[list[SchemeEntry], AsList, AfterValidator(distinct)] = ["holdout", "kfold"]
    permutations: Annotated[int, whole_number(1, 1_000_000)] = 100
    shuffle: StrictBool = False
    gap: Annotated[int, whole_number(0, MAX_N)] = 0
    candidates: Annotated[list[Value], AsList] | None = None
    params: dict[str, Value] = {}
    sweep: dict[SweptKey, SweptValues] = {}
    keep: Keep = "replications"
    block_size: BlockSize | None = None
    inner: SchemeEntry | None = None
    level: Level = 0.95
    until: Until | None = None
    timeout: Positive | None = None
    engine: Engine | None = None

    @classmethod
    def _unknown(cls, key: str) -> str:
        return misplaced(key) or super()._unknown(key)

    @field_validator("sweep")
    @classmethod
    def _without_twins(cls, sweep: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """A built-in model's parameters read 1 and 1.0 alike. An estimator, or a user's model, may not."""
        is_built_in = ":" not in info.data.get("model", "")
        for key, values in sweep.items():
            if is_built_in and key != "candidates" and isinstance(values, list):
                sweep[key] = distinct(values, canonical)
        return sweep

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for key in self.params.keys() & self.sweep.keys():
            raise ValueError(f"{key!r} is in both params and sweep. Keep it in one.")
        if "candidates" in self.params:
            raise ValueError("candidates is a key of the experiment. Move it out of params.")
        if "candidates" in self.sweep and self.candidates is not None:
            raise ValueError("candidates are both given and swept. Keep one.")
        self._check_entries()
        ratios = sum(n - 1 if "all" in e.gamma else len(e.gamma) for n in self.n for e in self.entries)
        if (cells := ratios * self.points) > MAX_CELLS:
            raise ValueError(f"{cells:,} cells are past the limit of {MAX_CELLS:,}. Ask for fewer values.")
        return self

    def _check_entries(self) -> None:
        first: dict[str, Entry] = {}
        for entry in self.entries:
            if exact(first.setdefault(entry.label, entry).options) != exact(entry.options):
                raise ValueError(f"two schemes have the label {entry.label!r}. Give each its own.")
        for entry in filter(None, [*self.entries, self.inner_entry]):
            name = entry.options["scheme"]
            scatters = not SCHEMES[name].takes_gap or entry.options.keys() & {"repeats", "stratify", "group"}
            if self.gap and (self.shuffle or scatters):
                raise ValueError(
                    "gap needs contiguous test sets, so it cannot go with "
                    f"{'shuffle' if self.shuffle else entry.label}. "
                    "Use an experiment for each."
                )
            if self.shuffle and name == "rolling":
                raise ValueError("rolling follows the order of the rows, so it cannot go with shuffle.")
        if inner := self.inner_entry:
            if "interval" in inner.options or "all" in inner.gamma:
                raise ValueError(
                    "inner only selects, on design sets of several sizes: it takes no interval, and no "
                    'gamma "all".'
                )
            if INNER_GAMMA in self.sweep:
                raise ValueError(f"{INNER_GAMMA} is the dimension of inner's ratios. List them as its gamma.")

    @property
    def entries(self) -> list[Entry]:
        return [entry_of(each, self.gamma) for each in self.schemes]

    @property
    def inner_entry(self) -> Entry | None:
        return None if self.inner is None else entry_of(self.inner, self.gamma)

    @property
    def inner_method(self) -> Method | None:
        entry = self.inner_entry
        return Method(entry.options, self.permutations, self.gap) if entry else None

    @property
    def swept(self) -> dict[str, list[Any]]:
        """The dimensions beside scheme, n and gamma, with their values or their labels."""
        swept = {key: list(values) for key, values in self.sweep.items()}
        if inner := self.inner_entry:
            swept[INNER_GAMMA] = [each if each == "loo" else float(Fraction(each)) for each in inner.gamma]
        return swept

    @property
    def named(self) -> dict[str, dict[str, Any]]:
        return {key: values for key, values in self.sweep.items() if isinstance(values, dict)}

    @property
    def points(self) -> int:
        return math.prod(len(values) for values in self.swept.values())


class StudyFile(Keys):
    """A study has `replications` and at least one table such as [experiments.first]."""

    seed: Annotated[int, whole_number(0, 2**64 - 1)] = 0
    replications: Replications | None = None
    keep: Keep = "replications"
    block_size: BlockSize | None = None
    until: Until | None = None
    experiments: dict[Name, Experiment] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _hand_down(cls, study: Any) -> Any:
        for key in study.keys() & (Experiment.model_fields.keys() - cls.model_fields.keys()):
            raise ValueError(
                f"{key!r} is an experiment's key. Put it under a header such as [experiments.first]."
            )
        for hint in filter(None, map(misplaced, study)):
            raise ValueError(hint)
        if not isinstance(experiments := study.get("experiments"), dict):
            return study
        shared = {key: study[key] for key in ("replications", "keep", "block_size", "until") if key in study}
        filled = {name: shared | own if isinstance(own, dict) else own for name, own in experiments.items()}
        return study | {"experiments": filled}
