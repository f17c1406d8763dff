"""The cells that an experiment asks for."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from cvdist.schemes.ratios import ratios_at
from cvdist.schemes.registry import SCHEMES, NoSuchSplit, Splitting
from cvdist.study.schema import Experiment


class Cell(NamedTuple):
    """A scheme and a ratio, at the splitting's n."""

    scheme: str
    gamma: Fraction
    splitting: Splitting


class Cells(NamedTuple):
    existing: list[Cell]
    left_out: list[str]  # each with its reason


def cells_at(experiment: Experiment, n: int) -> Cells:
    cells = Cells([], [])
    for scheme, gamma in itertools.product(experiment.schemes, ratios_at(experiment.gamma, n)):
        try:
            splitting = SCHEMES[scheme](gamma, n, experiment.permutations, experiment.gap)
        except NoSuchSplit as reason:
            cells.left_out.append(f"{scheme}, n = {n}, gamma = {gamma}: {reason}")
        else:
            cells.existing.append(Cell(scheme, gamma, splitting))
    return cells


def splittings_of(cells: list[Cell] | tuple[Cell, ...]) -> tuple[Splitting, ...]:
    return tuple(dict.fromkeys(cell.splitting for cell in cells))


def points_of(experiment: Experiment) -> Iterator[dict[str, Any]]:
    """Every combination of the swept values; one empty point where nothing is swept."""
    for values in itertools.product(*experiment.sweep.values()):
        yield dict(zip(experiment.sweep, values, strict=True))
