"""The cells that an experiment asks for."""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from cvdist.schemes.intervals import check_size
from cvdist.schemes.ratios import parse_ratio, ratios_at
from cvdist.schemes.registry import Inner, Method
from cvdist.schemes.splitting import NoSuchSplit, Splitting
from cvdist.simulation.recipe import INNER_GAMMA
from cvdist.study.schema import Experiment


class Outline(NamedTuple):
    """A splitting as plain data, for those who read results: they need no scheme's code."""

    key: str
    kind: str
    n: int
    size: int
    splits: int
    gap: int
    gamma_effective: float  # NaN for a scheme without a ratio
    fits: int

    @classmethod
    def of(cls, splitting: Splitting) -> "Outline":
        return cls(*(getattr(splitting, name) for name in cls._fields))


class Cell(NamedTuple):
    """A scheme and a ratio, at the splitting's n. A study's has a Splitting, and a store's an Outline."""

    scheme: str  # its label
    gamma: Fraction
    splitting: Any


class Asked(NamedTuple):
    """The cells that an experiment asks for at one n."""

    existing: list[Cell]
    left_out: list[str]  # each with its reason


def cells_at(experiment: Experiment, n: int, inner: Inner | None = None) -> Asked:
    """List an experiment's cells at one n, and those for which the rows cannot be split."""
    asked = Asked([], [])
    seen = set()
    for entry in experiment.entries:
        method = Method(entry.options, experiment.permutations, experiment.gap, experiment.level)
        for gamma in ratios_at(entry.gamma, n):
            place = (entry.label, gamma.numerator, gamma.denominator)
            if place in seen:
                continue
            seen.add(place)
            try:
                splitting = method.at(gamma, n)
                if inner:
                    _check_inner(splitting, inner)
                if experiment.needs_standard_errors:
                    check_size('rule "1se"', "splits", inner.at(n) if inner else splitting)
            except NoSuchSplit as reason:
                asked.left_out.append(f"{entry.label}, n = {n}, gamma = {gamma}: {reason}")
            else:
                asked.existing.append(Cell(entry.label, gamma, splitting))
    return asked


def _check_inner(splitting: Splitting, inner: Inner) -> None:
    for rows in (splitting.fewest_training_rows, splitting.n):
        try:
            inner.at(max(rows, 1))
        except NoSuchSplit as reason:
            raise NoSuchSplit(f"in the inner scheme on {rows} rows, {reason}") from None


def inner_at(method: Method | None, point: dict[str, Any]) -> Inner | None:
    """Return the inner scheme with its ratio at a swept point, if selection is nested."""
    if method is None:
        return None
    gamma = point[INNER_GAMMA]
    if gamma == "loo":
        return Inner(method, None)
    return Inner(method, parse_ratio(gamma) if gamma else Fraction(0))


def fits_of(splitting: Splitting, inner: Inner | None) -> int:
    """Count the fits of one candidate. In each outer fit, all take the inner fits and one the refit."""
    return splitting.fits * (inner.at(splitting.n).fits + 1 if inner else 1)


def splittings_of(cells: Sequence[Cell]) -> tuple[Any, ...]:
    """Return the cells' splittings, each once."""
    return tuple({cell.splitting.key: cell.splitting for cell in cells}.values())


def points_of(experiment: Experiment) -> Iterator[dict[str, Any]]:
    """Yield every combination of the swept values, or one empty point where nothing is swept."""
    swept = experiment.swept
    for values in itertools.product(*swept.values()):
        yield dict(zip(swept, values, strict=True))
