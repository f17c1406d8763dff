"""An experiment as the store holds it: its axes, its series of blocks, and how both grow.

Axes only ever grow at their ends. So a chunk never moves, and extending a store rewrites only metadata.
"""

import functools
import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from cvdist.schemes.ratios import ratios_at
from cvdist.schemes.registry import SCHEMES, Splitting
from cvdist.study.cells import Cell, cells_at, points_of, splittings_of
from cvdist.study.schema import Experiment, SweptKey, canonical, distinct, label


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Truth(NamedTuple):
    """What the model knows at one swept point."""

    best_risk: float | None
    true_index: int | None


class Facts(Record):
    """What was learnt by building and trying the model."""

    candidates: list[str]
    fast_path: bool
    estimated: list[str]
    notes: list[str]
    truths: dict[str, Truth]  # by `canonical` swept point
    seconds: dict[int, float]  # the cost of a replication, by n
    sample: list[float]  # a digest of one data set, which shows a change in the libraries that draw it


class Axes(Record):
    schemes: list[str] = []
    n: list[int] = []
    gamma: list[str] = []
    sweep: dict[SweptKey, list[Any]] = {}

    def grown(self, request: Experiment) -> "Axes":
        ratios = {ratio for n in request.n for ratio in ratios_at(request.gamma, n)}
        return Axes(
            schemes=list(dict.fromkeys(self.schemes + sorted(request.schemes, key=list(SCHEMES).index))),
            n=list(dict.fromkeys(self.n + sorted(request.n))),
            gamma=list(dict.fromkeys(self.gamma + [str(ratio) for ratio in sorted(ratios, key=float)])),
            sweep={
                key: distinct(self.sweep.get(key, []) + _in_order(request.sweep[key]))
                for key in self.sweep or request.sweep
            },
        )

    def coordinates(self, key: str) -> list[Any]:
        """A swept dimension's values where all are numbers or all are booleans, and otherwise labels."""
        values = self.sweep[key]
        if all(type(value) is bool for value in values):
            return values
        if not _are_numbers(values):
            return [label(value) for value in values]
        whole = all(type(value) is int and abs(value) < 2**63 for value in values)
        return values if whole else [float(value) for value in values]


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _in_order(values: list[Any]) -> list[Any]:
    return sorted(values) if _are_numbers(values) else values


@dataclass(frozen=True)
class Series:
    """All cells of one experiment at one n and swept point. Its replications are cut into blocks."""

    experiment: str
    position: tuple[int, ...]  # along n, then along each swept dimension
    n: int
    point: dict[str, Any]
    cells: tuple[Cell, ...]
    slots: tuple[tuple[int, int], ...]  # each cell's position along scheme and gamma
    replications: int
    block_size: int
    shard: tuple[int, int] | None  # the schemes and ratios that a file spans; None if only sums are kept
    candidates: int
    truth: Truth
    seconds: float  # the cost of a replication

    @functools.cached_property
    def key(self) -> str:
        return ".".join(map(str, self.position))

    @functools.cached_property
    def splittings(self) -> tuple[Splitting, ...]:
        return splittings_of(self.cells)

    @functools.cached_property
    def rows(self) -> list[int]:
        """Each cell's position among the splittings."""
        positions = {splitting: row for row, splitting in enumerate(self.splittings)}
        return [positions[cell.splitting] for cell in self.cells]

    @property
    def best_risk(self) -> float:
        return math.nan if self.truth.best_risk is None else self.truth.best_risk

    @property
    def blocks(self) -> int:
        return -(-self.replications // self.block_size)

    def block(self, index: int) -> range:
        return range(index * self.block_size, min((index + 1) * self.block_size, self.replications))

    def __str__(self) -> str:
        swept = (f"{key} = {label(value)}" for key, value in self.point.items())
        return ", ".join([self.experiment, f"n = {self.n}", *swept])


class Layout(Record):
    requests: list[Experiment]  # the store holds their union
    source_hash: str | None  # of a user's model
    file_hashes: dict[str, str]  # of its data files, by the path as the study gives it
    axes: Axes
    block_size: int
    shard: tuple[int, int]
    facts: Facts

    @property
    def settings(self) -> Experiment:
        """For the keys on which all requests agree."""
        return self.requests[0]

    @property
    def replications(self) -> int:
        return max(request.replications for request in self.requests)

    @property
    def needs_study(self) -> bool:
        """Whether building the model takes code, data or estimators, which a store is not trusted to name."""
        settings = self.settings
        names_estimators = "(" in canonical([settings.candidates, settings.params, self.axes.sweep])
        return ":" in settings.model or bool(self.file_hashes) or names_estimators

    def series(self, name: str) -> list[Series]:
        """Every series that has a cell, in the order of its sorted coordinates."""
        axes = self.axes
        along = {key: {canonical(v): i for i, v in enumerate(values)} for key, values in axes.sweep.items()}
        along_n = {n: i for i, n in enumerate(axes.n)}
        askers: dict[tuple[int, ...], list[int]] = {}
        for r, request in enumerate(self.requests):
            for point in points_of(request):
                swept = [positions[canonical(point[key])] for key, positions in along.items()]
                for n in request.n:
                    askers.setdefault((along_n[n], *swept), []).append(r)
        coordinates = [axes.n, *(axes.coordinates(key) for key in axes.sweep)]
        gammas = {Fraction(text): i for i, text in enumerate(axes.gamma)}
        cells_of = functools.cache(functools.partial(self._cells, gammas))
        found = []
        for position in sorted(askers, key=lambda at: [c[i] for c, i in zip(coordinates, at, strict=True)]):
            cells, slots = cells_of(axes.n[position[0]], tuple(askers[position]))
            if cells:
                replications = max(self.requests[r].replications for r in askers[position])
                found.append(self._series(name, position, cells, slots, replications))
        return found

    def _cells(self, gammas: dict[Fraction, int], n: int, askers: tuple[int, ...]) -> tuple[Any, Any]:
        union = {cell for r in askers for cell in cells_at(self.requests[r], n).existing}
        cells = tuple(sorted(union, key=lambda cell: (cell.scheme, float(cell.gamma))))
        return cells, tuple((self.axes.schemes.index(cell.scheme), gammas[cell.gamma]) for cell in cells)

    def _series(
        self, name: str, position: tuple[int, ...], cells: Any, slots: Any, replications: int
    ) -> Series:
        n = self.axes.n[position[0]]
        point = {
            key: values[i] for (key, values), i in zip(self.axes.sweep.items(), position[1:], strict=True)
        }
        return Series(
            experiment=name,
            position=position,
            n=n,
            point=point,
            cells=cells,
            slots=slots,
            replications=replications,
            block_size=self.block_size,
            shard=self.shard if self.settings.keep == "replications" else None,
            candidates=len(self.facts.candidates),
            truth=self.facts.truths[canonical(point)],
            seconds=self.facts.seconds[n],
        )


def covers(larger: Experiment, smaller: Experiment) -> bool:
    """Whether one request asks for all that another with the same settings does."""
    return (
        larger.replications >= smaller.replications
        and set(larger.n) >= set(smaller.n)
        and set(larger.schemes) >= set(smaller.schemes)
        and all(
            set(map(canonical, larger.sweep[key])) >= set(map(canonical, values))
            for key, values in smaller.sweep.items()
        )
        and (
            set(larger.gamma) >= set(smaller.gamma)
            or all(set(ratios_at(larger.gamma, n)) >= set(ratios_at(smaller.gamma, n)) for n in smaller.n)
        )
    )
