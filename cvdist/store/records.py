"""What a store records about itself, as plain data. All other metadata follows from it.

Axes only ever grow at their ends. So a chunk never moves, and extending a store rewrites only metadata.
"""

import hashlib
import json
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from cvdist.study.kinds import Name, SweptKey
from cvdist.study.schema import Until
from cvdist.study.values import canonical, exact, label

FORMAT_VERSION = 3
LEDGER = "_ledger"
COPIES = (f"{LEDGER}/manifest.json", "zarr.json")  # in the order in which they are written, and trusted


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Settings(Record):
    """What all of an experiment's cells have in common."""

    model: str
    params: dict[str, Any]
    candidates: list[Any] | None
    shuffle: bool
    gap: int
    keep: str
    permutations: int
    level: float = 0.95
    inner: dict[str, Any] | None = None  # its scheme and options
    compare: bool = False  # whether its values are the second candidate's less the first's
    engine: str
    frames: bool = Field(False, exclude=True)  # a key of format 2, which nothing reads


class MetricFacts(Record):
    """What a reader of results needs to know of the metric, or the loss, that a series reports."""

    words: str  # its name within a sentence, such as "AUC" or "calibration slope"
    ideal: Literal["low", "high"] | float  # a number is a target


class Truth(Record):
    """What was learnt from the model at one swept point."""

    best_risk: float | None
    true_index: int | None
    candidates: list[str] | None = None  # their labels, where they are swept
    engines: list[str] = []  # each candidate's, where there is a choice
    plain: list[str] = []  # the schemes that go through the plain loop
    source_rows: int | None = None  # of the table that samples are drawn from without replacement
    is_sampled: bool | None = None  # whether `risk` is an estimate. None where only `Facts.estimated` says.
    metric: MetricFacts | None = None  # None where the loss has no name
    compared: list[str] | None = None  # the labels of the two candidates, whose difference counts as one

    def learners(self, candidates: list[str]) -> list[str]:
        """Give the labels of what is fitted. `candidates` are those of the whole experiment."""
        return self.compared or self.candidates or candidates


class Facts(Record):
    """What was learnt by building and trying the model."""

    candidates: list[str]
    estimated: list[str]
    notes: list[str]
    truths: dict[str, Truth]  # by the swept point's position, as in "0.2"
    seconds: dict[int, float]  # the cost of a replication, by n
    sample: list[float]  # a digest of one data set, which shows a change in the libraries that draw it
    records: list[Name] = []
    measures_risk: bool = False  # whether it has the sum "risk variance", which format 2 kept
    data_digests: dict[str, str] = {}  # of its table as it was read, likewise by position
    defaults: dict[str, Any] | None = None  # of the model's parameters. Format 1 did not have them.
    versions: dict[str, str] = {}  # the last libraries that were seen to give the stored values


class Axes(Record):
    schemes: list[str] = []
    n: list[int] = []
    gamma: list[str] = []
    sweep: dict[SweptKey, list[Any]] = {}

    def coordinates(self, key: str) -> list[Any]:
        """A swept dimension's values where all are numbers or all are booleans, and otherwise labels."""
        values = self.sweep[key]
        if len(set(map(canonical, values))) < len(values):  # 1 and 1.0, which the model tells apart
            return [value if isinstance(value, str) else exact(value) for value in values]
        if all(type(value) is bool for value in values):
            return values
        if not are_numbers(values):
            return [label(value) for value in values]
        whole = all(type(value) is int and abs(value) < 2**63 for value in values)
        return values if whole else [float(value) for value in values]


def are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


class CellRecord(NamedTuple):
    """A cell's place along scheme and gamma, and then its splitting's outline."""

    scheme: int
    gamma: int
    key: str
    kind: str
    size: int
    splits: int
    gamma_effective: float | None
    fits: int


Slot = tuple[int, int]  # a cell's position along scheme and gamma


class CellSet(Record):
    """The cells of a series. Most series of one n have the same."""

    cells: list[CellRecord]
    outputs: list[Name]
    dropped: list[Slot] = []  # cells that were taken out of the study. They keep what they have.
    wider_covers: list[str] = []  # of blocks from before that, which have all the other cells


class Stop(Record):
    """How a series under `until` stands."""

    rule: Until
    cap: int
    state: Literal["running", "met", "capped", "unmet"] = "running"
    reason: str = ""  # why it is unmet


class SeriesRecord(Record):
    position: tuple[int, ...]  # along n, then along each swept dimension
    cells: int  # which cell set
    replications: int  # under `until`, those of its latest look
    stop: Stop | None = None


class Program(Record):
    """A user's class, function or object, as text. Nothing ever runs it from here."""

    name: str
    files: dict[str, str]  # by relative path. The first has the name.


class Change(Record):
    """Something that its values went through, beside being computed by the model as it is now."""

    date: str
    what: list[str]
    evidence: str  # what was computed again to check it
    diff: str = ""  # of the source


class Layout(Record):
    """One experiment."""

    settings: Settings
    schemes: dict[str, dict[str, Any]]  # each label's scheme and options
    named: dict[str, dict[str, Any]] = {}  # the swept values that go by a label
    requests: list[dict[str, Any]]  # the experiments as they were asked for. The store holds their union.
    source_hash: str | None  # of a user's model
    file_hashes: dict[str, str]  # of its data files, as the study names them
    sources: dict[str, Program] = {}  # its model, losses, splitters and objects, likewise
    changes: list[Change] = []
    axes: Axes
    block_size: int
    shard: tuple[int, int]  # the schemes and ratios that a file spans
    facts: Facts
    cell_sets: list[CellSet]
    series: list[SeriesRecord]
    revision: int = 0  # of the rules that its values follow: see `outdated`

    @property
    def replications(self) -> int:
        return max(each.replications for each in self.series)

    def values_of(self, parameter: str) -> list[object]:
        """List the values that a parameter takes, whether it is fixed or swept."""
        if parameter in self.named:
            return list(self.named[parameter].values())
        return self.axes.sweep.get(parameter, [self.settings.params.get(parameter)])

    def is_sampled(self, truth: Truth) -> bool:
        """Tell whether `risk` is measured on a sample of rows at a swept point."""
        return "risk" in self.facts.estimated if truth.is_sampled is None else truth.is_sampled

    @property
    def has_rules(self) -> bool:
        """Whether its dimension `select` is from the key `select`, and no parameter of a user's model."""
        return any(request.get("select") for request in self.requests)

    @property
    def has_metrics(self) -> bool:
        """Whether its dimension `metric` is from the key `metrics`, and no parameter of a user's model."""
        return any(request.get("metrics") for request in self.requests)

    @property
    def needs_study(self) -> bool:
        """Whether building the model takes code, data or estimators, which a store is not trusted to name."""
        settings = self.settings
        entries = [*self.schemes.values(), self.settings.inner or {}]
        names_estimators = "(" in exact([settings.candidates, settings.params, self.axes.sweep, self.named])
        has_splitter = any("splitter" in entry for entry in entries)
        has_own = ":" in settings.model or bool(self.file_hashes or self.sources)
        return has_own or names_estimators or has_splitter

    @property
    def paths(self) -> dict[str, str]:
        """For each scheme: "fast", "plain", or "both" where that differs between swept points."""
        ways = {s: {s in truth.plain for truth in self.facts.truths.values()} for s in self.axes.schemes}
        return {s: "both" if len(way) > 1 else "plain" if True in way else "fast" for s, way in ways.items()}

    @property
    def engines(self) -> dict[str, str]:
        """Each candidate's engine, where there is a choice."""
        truths = self.facts.truths.values()
        labels = self.facts.candidates
        return {c: e for truth in truths for c, e in zip(truth.learners(labels), truth.engines, strict=False)}

    def variable(self, output: str) -> str:
        """An output's name in the cube, where a swept parameter may have taken its own."""
        while output.casefold() in map(str.casefold, self.axes.sweep):
            output += "_output"
        return output

    @property
    def outputs(self) -> list[str]:
        return [*dict.fromkeys(name for each in self.cell_sets for name in each.outputs), *self.facts.records]


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    streams_version: int
    sample_draw: dict[str, list[float]]
    versions: list[dict[str, str]]  # one for each set of libraries that has added to the store
    seed: int
    experiments: dict[Name, Layout]
    original: dict[str, Any] | None = Field(None, exclude=True)  # what an older format has in its place

    def document(self) -> bytes:
        """The root group's zarr.json."""
        attributes = self.original or self.model_dump(mode="json")
        group = {
            "zarr_format": 3,
            "node_type": "group",
            "attributes": attributes | {"hash": hash_of(attributes)},
        }
        return json.dumps(group, indent=1 if self.format_version == 1 else None).encode()


def hash_of(attributes: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(attributes).encode()).hexdigest()


def point_key(position: tuple[int, ...]) -> str:
    return ".".join(map(str, position[1:]))
