"""A series: the cells of one experiment at one n and swept point. Its replications are cut into blocks."""

import functools
import hashlib
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from cvdist.statistics.definitions import terms_of
from cvdist.statistics.noise import VARIANCE
from cvdist.store.records import CellSet, Layout, Slot, Stop, Truth, point_key
from cvdist.study.cells import Cell, Outline, splittings_of
from cvdist.study.values import label


@dataclass(frozen=True)
class Series:
    experiment: str
    position: tuple[int, ...]  # along n, then along each swept dimension
    n: int
    point: dict[str, Any]  # the swept values, as the model gets them
    coordinates: dict[str, Any]  # the same, as the cube has them
    cells: tuple[Cell, ...]
    slots: tuple[Slot, ...]  # of each cell
    dropped: frozenset[Slot]  # the cells that get no more replications
    cover: str  # a short name for the set of the other cells
    covers: frozenset[str]  # that one, and those of earlier sets that include it
    variables: dict[str, str]  # each output's name in the cube
    terms: tuple[str, ...]  # that it sums, beside those that every series does
    is_sampled: bool  # whether `risk` is measured on a sample of rows
    has_unknown_noise: bool  # whether `risk` has a sampling error whose variance is not recorded
    replications: int
    stop: Stop | None
    block_size: int
    shard: tuple[int, int] | None  # the schemes and ratios that a file spans; None if only sums are kept
    candidates: int
    truth: Truth
    seconds: float  # the cost of a replication

    @functools.cached_property
    def key(self) -> str:
        return ".".join(map(str, self.position))

    @functools.cached_property
    def splittings(self) -> tuple[Outline, ...]:
        return splittings_of(self.cells)

    @functools.cached_property
    def rows(self) -> list[int]:
        """Each cell's position among the splittings."""
        positions = {splitting.key: row for row, splitting in enumerate(self.splittings)}
        return [positions[cell.splitting.key] for cell in self.cells]

    @functools.cached_property
    def growing_keys(self) -> frozenset[str]:
        """The keys of the splittings that a finished block has in all its replications."""
        return frozenset(cell.splitting.key for cell in self.without_dropped().cells)

    def without_dropped(self) -> "Series":
        if not self.dropped:
            return self
        cells = {slot: c for slot, c in zip(self.slots, self.cells, strict=True) if slot not in self.dropped}
        return replace(self, cells=tuple(cells.values()), slots=tuple(cells), dropped=frozenset())

    @property
    def best_risk(self) -> float:
        return math.nan if self.truth.best_risk is None else self.truth.best_risk

    @property
    def blocks(self) -> int:
        return -(-self.replications // self.block_size)

    @property
    def is_running(self) -> bool:
        """Whether `until` has still to judge it."""
        return self.stop is not None and self.stop.state == "running"

    def block(self, index: int) -> range:
        return range(index * self.block_size, min((index + 1) * self.block_size, self.replications))

    def __str__(self) -> str:
        swept = (f"{key} = {label(value)}" for key, value in self.coordinates.items())
        return ", ".join([self.experiment, f"n = {self.n}", *swept])


def series_of(name: str, layout: Layout) -> list[Series]:
    """List every series of an experiment, in the order of its sorted coordinates."""
    axes = layout.axes
    coordinates = {key: axes.coordinates(key) for key in axes.sweep}
    gammas = [Fraction(text) for text in axes.gamma]

    @functools.cache
    def shared(cells: int, n: int) -> dict[str, Any]:
        return _cell_fields(layout, layout.cell_sets[cells], n, gammas)

    def at(values: dict[str, list[Any]], position: tuple[int, ...]) -> dict[str, Any]:
        return {key: each[i] for (key, each), i in zip(values.items(), position[1:], strict=True)}

    found = []
    for record in layout.series:
        n = axes.n[record.position[0]]
        truth = layout.facts.truths[point_key(record.position)]
        outputs = layout.cell_sets[record.cells].outputs
        series = Series(
            experiment=name,
            position=record.position,
            n=n,
            point=at(axes.sweep, record.position),
            coordinates=at(coordinates, record.position),
            replications=record.replications,
            stop=record.stop,
            block_size=layout.block_size,
            shard=layout.shard if layout.settings.keep == "replications" else None,
            truth=truth,
            is_sampled=layout.is_sampled(truth),
            has_unknown_noise=layout.is_sampled(truth) and layout.revision > 0 and VARIANCE not in outputs,
            candidates=len(truth.candidates or layout.facts.candidates),
            seconds=layout.facts.seconds[n],
            **shared(record.cells, n),
        )
        found.append(series)
    return sorted(found, key=lambda each: [each.n, *each.coordinates.values()])


def _cell_fields(layout: Layout, cell_set: CellSet, n: int, gammas: list[Fraction]) -> dict[str, Any]:
    schemes = layout.axes.schemes
    gap = layout.settings.gap
    facts = layout.facts
    cells = tuple(
        Cell(
            schemes[scheme],
            gammas[gamma],
            Outline(key, kind, n, size, splits, gap, effective or math.nan, fits),
        )
        for scheme, gamma, key, kind, size, splits, effective, fits in cell_set.cells
    )
    slots = tuple((cell.scheme, cell.gamma) for cell in cell_set.cells)
    outputs = [*cell_set.outputs, *facts.records]
    growing = sorted(set(slots) - set(cell_set.dropped))
    cover = hashlib.sha256(repr((growing, sorted(outputs))).encode()).hexdigest()[:8]
    return {
        "cells": cells,
        "slots": slots,
        "dropped": frozenset(cell_set.dropped),
        "cover": cover,
        "covers": frozenset([cover, *cell_set.wider_covers]),
        "variables": {output: layout.variable(output) for output in outputs},
        "terms": terms_of(outputs, facts.records),
    }


def folds_of(layout: Layout, cell: Cell) -> int | None:
    """Give a cell's number of folds, if its scheme is K-fold."""
    scheme = layout.schemes.get(cell.scheme, {}).get("scheme", cell.scheme)
    return cell.splitting.size if scheme == "kfold" else None
