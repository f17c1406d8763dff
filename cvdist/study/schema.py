"""The keys of a study file, their defaults, and which go together.

A new key is one field of `Experiment`. Its description reaches editors through `make schema`. If `StudyFile`
has a field of the same name, the study's value is the default of its experiments.
"""

import math
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PrivateAttr,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cvdist.errors import unknown
from cvdist.fields import one_of, whole_number
from cvdist.models.reports import ONE_STANDARD_ERROR
from cvdist.schemes.final import FINAL
from cvdist.schemes.registry import SCHEMES, Method
from cvdist.simulation.recipe import INNER_GAMMA, METRIC, SELECT
from cvdist.study.entries import Entry, check_five_by_two, entry_of, misplaced, ratios_of_folds
from cvdist.study.kinds import (
    MAX_N,
    AsList,
    AsListOrNone,
    Distinct,
    Engine,
    Folds,
    Level,
    MetricEntry,
    ModelName,
    Name,
    Positive,
    Ratio,
    Replications,
    Rule,
    SchemeEntry,
    Size,
    SweptKey,
    SweptValues,
    Value,
)
from cvdist.study.metrics import labelled
from cvdist.study.selecting import check_give_errors, with_select_lifted
from cvdist.study.values import canonical, distinct, exact

MAX_CELLS = 1_000_000

# The keys that both a study and an experiment take.
_REPLICATIONS = "Simulated data sets for each cell. With `until`, the most."
_UNTIL = "Stop each n and swept point at a precision."
_Keep = Annotated[
    Literal["replications", "summary"],
    one_of("value", ("replications", "summary")),
    Field(description='"summary" stores only sums, and no single replications.'),
]
_BlockSize = Annotated[
    Annotated[int, whole_number(1, 1 << 24)] | None,
    Field(description="Replications in one task. It changes no value."),
]


class Keys(BaseModel):
    """A TOML table that refuses unknown keys, and suggests the nearest."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: object) -> object:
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

    statistic: str | None = Field(default=None, description="The statistic whose standard error is judged.")
    se: Positive | None = Field(default=None, description="The standard error to reach.")
    relative_se: Positive | None = Field(default=None, description="The same, as a share of the value.")
    optimum: str | None = Field(
        default=None, description="Stop once this statistic's best ratio is settled on every curve."
    )

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        given = set(self.model_dump(exclude_none=True))
        if given not in ({"statistic", "se"}, {"statistic", "relative_se"}, {"optimum"}):
            raise ValueError(f"these keys do not make one rule. {Until.__doc__}")
        return self

    @property
    def judged(self) -> str:
        return self.optimum or self.statistic or ""


class Experiment(Keys):
    """An experiment's keys go under a header such as [experiments.first]."""

    model: ModelName = Field(description='A built-in model, "file.py:Name" or "package.module:Name".')
    n: Annotated[list[Size], AsList, Distinct] = Field(description="Rows in a data set.")
    replications: Replications = Field(description=_REPLICATIONS)
    gamma: Annotated[list[Ratio], AsList, Distinct] = Field(
        default=[str(Fraction(i, 10)) for i in range(1, 10)],
        description='The share of rows to test on: 0.2, "1/5" or "20%". "loo" is 1/n, and "all" every i/n.',
    )
    folds: Annotated[list[Folds], AsList] | None = Field(
        default=None,
        description="The ratios as numbers of folds, in place of gamma. K folds are gamma = 1/K.",
    )
    schemes: Annotated[list[SchemeEntry], AsListOrNone, Distinct] = Field(
        default=["holdout", "kfold"],
        description="How the rows are split: names, or tables with options. [] gives true values alone.",
    )
    metrics: Annotated[list[MetricEntry], AsList, Distinct] | None = Field(
        default=None, description="What to report of each fit, in place of the loss. The loss still selects."
    )
    permutations: Annotated[int, whole_number(1, 1_000_000)] = Field(
        default=100, description="Random splits in the permutation scheme."
    )
    shuffle: StrictBool = Field(default=False, description="Put the rows in random order before splitting.")
    gap: Annotated[int, whole_number(0, MAX_N)] = Field(
        default=0, description="Rows dropped from the training set on each side of the test set."
    )
    candidates: Annotated[list[Value], AsList] | None = Field(
        default=None, description="What cross-validation selects among, simplest first."
    )
    select: Annotated[list[Rule], AsList, Distinct] | None = Field(
        default=None,
        description='"min" takes the lowest estimate, "1se" the simplest within one standard error of it.',
    )
    compare: StrictBool = Field(
        default=False, description="Report the second of two candidates less the first, and select neither."
    )
    params: dict[str, Value] = Field(default={}, description="Fixed parameters of the model.")
    sweep: dict[SweptKey, SweptValues] = Field(
        default={}, description="Parameters with a list, or a table of labelled values. Each is a dimension."
    )
    keep: _Keep = "replications"
    block_size: _BlockSize = None
    inner: SchemeEntry | None = Field(
        default=None, description="The scheme that selects a candidate within each training set."
    )
    level: Level = Field(
        default=0.95, description="The share of intervals that should cover. A test rejects below 1 − level."
    )
    until: Until | None = Field(default=None, description=_UNTIL)
    timeout: Positive | None = Field(default=None, description="Seconds after which a replication fails.")
    engine: Engine | None = Field(
        default=None, description="What fits scikit-learn's estimators. By default, compiled code if it can."
    )
    _own_replications: int = PrivateAttr(default=0)  # the study's count, where the caller has replaced it

    def as_trial_of(self, replications: int) -> Self:
        """Copy the experiment, and remember the count that the study itself asks for."""
        copy = self.model_copy()
        copy._own_replications = replications
        return copy

    def at_full_size(self) -> Self:
        """Give the experiment with the study's own count, if this is a smaller trial of it."""
        return self.model_copy(update={"replications": max(self.replications, self._own_replications)})

    @classmethod
    def _unknown(cls, key: str) -> str:
        return misplaced(key) or super()._unknown(key)

    @model_validator(mode="before")
    @classmethod
    def _in_one_spelling(cls, table: object) -> object:
        return with_select_lifted(ratios_of_folds(table)) if isinstance(table, dict) else table

    @field_validator("schemes", mode="before")
    @classmethod
    def _none_as_final(cls, schemes: object) -> object:
        return [FINAL] if schemes == [] else schemes

    @field_validator("sweep")
    @classmethod
    def _without_twins(cls, sweep: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """Drop a swept 1.0 beside 1, where a built-in model reads them alike. Other code may not."""
        is_built_in = ":" not in info.data.get("model", "")
        for key, values in sweep.items():
            if is_built_in and key != "candidates" and isinstance(values, list):
                sweep[key] = distinct(values, canonical)
        return sweep

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_parameters()
        self._check_labels()
        for entry in self.entries:
            check_five_by_two(entry)
        self._check_order_of_rows()
        self._check_inner()
        self._check_comparison()
        self._check_select()
        self._check_size()
        return self

    def _check_parameters(self) -> None:
        for key in self.params:
            if key in self.sweep:
                raise ValueError(f"{key!r} is in both params and sweep. Keep it in one.")
        if "candidates" in self.params:
            raise ValueError("candidates is a key of the experiment. Move it out of params.")
        if "candidates" in self.sweep and self.candidates is not None:
            raise ValueError("candidates are both given and swept. Keep one.")
        if self.metrics and METRIC in self.sweep:
            raise ValueError(f"{METRIC} is the dimension of metrics, so it cannot be swept too. Keep one.")

    def _check_labels(self) -> None:
        by_label: dict[str, Entry] = {}
        for entry in self.entries:
            first = by_label.setdefault(entry.label, entry)
            if exact(first.options) != exact(entry.options):
                raise ValueError(f"two schemes have the label {entry.label!r}. Give each its own.")

    def _check_order_of_rows(self) -> None:
        for entry in self.all_entries:
            name = entry.options["scheme"]
            scatters = not SCHEMES[name].takes_gap or entry.options.keys() & {"repeats", "stratify", "group"}
            if self.gap and (self.shuffle or scatters):
                cause = "shuffle" if self.shuffle else entry.label
                raise ValueError(
                    f"gap needs contiguous test sets, so it cannot go with {cause}. "
                    "Use an experiment for each."
                )
            if self.shuffle and name == "rolling":
                raise ValueError("rolling follows the order of the rows, so it cannot go with shuffle.")

    def _check_inner(self) -> None:
        inner = self.inner_entry
        if inner is None:
            return
        if inner.options["scheme"] == FINAL:
            raise ValueError(
                'inner selects by an estimate, and "final" gives none. Use a scheme such as kfold.'
            )
        if inner.options.keys() & {"interval", "test"} or "all" in inner.gamma:
            raise ValueError(
                "inner only selects, on training sets of several sizes: it takes no interval or test, and no "
                'gamma "all".'
            )
        if INNER_GAMMA in self.sweep:
            raise ValueError(f"{INNER_GAMMA} is the dimension of inner's ratios. List them as its gamma.")

    def _check_comparison(self) -> None:
        if self.compare and self.inner:
            raise ValueError(
                "compare keeps both candidates, and inner selects one. To compare a tuned learner, give it "
                "as a GridSearchCV."
            )
        if not self.compare and any("test" in entry.options for entry in self.entries):
            raise ValueError("a test is of two candidates. List them, and add compare = true.")

    def _check_select(self) -> None:
        if self.select and self.compare:
            raise ValueError(
                "compare keeps both candidates, so there is nothing to select. Remove one of them."
            )
        if self.select and SELECT in self.sweep:
            raise ValueError(f"{SELECT} is the dimension of the rules, so it cannot be swept too. Keep one.")
        if self.needs_standard_errors:
            check_give_errors([self.inner_entry] if self.inner_entry else self.entries)

    @property
    def needs_standard_errors(self) -> bool:
        return ONE_STANDARD_ERROR in (self.select or ())

    def _check_size(self) -> None:
        ratios = sum(
            n - 1 if "all" in entry.gamma else len(entry.gamma) for entry in self.entries for n in self.n
        )
        cells = ratios * self.points
        if cells > MAX_CELLS:
            raise ValueError(f"{cells:,} cells are past the limit of {MAX_CELLS:,}. Ask for fewer values.")

    @property
    def all_entries(self) -> list[Entry]:
        """The schemes, and then the inner one if there is one."""
        return [*self.entries, self.inner_entry] if self.inner_entry else self.entries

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
        inner = self.inner_entry
        if inner:
            swept[INNER_GAMMA] = [each if each == "loo" else float(Fraction(each)) for each in inner.gamma]
        if self.select:
            swept[SELECT] = list(self.select)
        if self.metrics:
            swept[METRIC] = list(labelled(self.metrics))
        return swept

    @property
    def named(self) -> dict[str, dict[str, Any]]:
        """The swept parameters whose values have labels, with each label's value."""
        named = {key: values for key, values in self.sweep.items() if isinstance(values, dict)}
        return named | {METRIC: labelled(self.metrics)} if self.metrics else named

    @property
    def points(self) -> int:
        """The number of combinations of the swept values."""
        return math.prod(len(values) for values in self.swept.values())


class StudyFile(Keys):
    """A study has `replications` and at least one table such as [experiments.first]."""

    seed: Annotated[int, whole_number(0, 2**64 - 1)] = Field(
        default=0, description="Fixes every random draw."
    )
    replications: Replications | None = Field(default=None, description=_REPLICATIONS)
    keep: _Keep = "replications"
    block_size: _BlockSize = None
    until: Until | None = Field(default=None, description=_UNTIL)
    experiments: dict[Name, Experiment] = Field(
        min_length=1, description="Each is a model on a grid, under a name of your choice."
    )

    @classmethod
    def _unknown(cls, key: str) -> str:
        if key in Experiment.model_fields:
            return f"{key!r} is an experiment's key. Put it under a header such as [experiments.first]."
        return misplaced(key) or super()._unknown(key)

    @model_validator(mode="before")
    @classmethod
    def _hand_down(cls, study: dict[str, object]) -> dict[str, object]:
        """Give each experiment the study's values of the keys that it leaves out."""
        experiments = study.get("experiments")
        if not isinstance(experiments, dict):
            return study
        shared = {key: value for key, value in study.items() if key in Experiment.model_fields}
        filled = {name: shared | own if isinstance(own, dict) else own for name, own in experiments.items()}
        return study | {"experiments": filled}
