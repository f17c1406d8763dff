"""The candidates of `linear`, as a study lists them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvdist.errors import InputError, unknown
from cvdist.models import estimators
from cvdist.models.checks import whole


@dataclass(frozen=True)
class Subset:
    """A ridge fit on some of the inputs, by position."""

    inputs: tuple[int, ...]
    label: str = field(compare=False)

    def __str__(self) -> str:
        return self.label


def expand(names: Sequence[str], candidates: Sequence[Any]) -> list[Any]:
    if not isinstance(candidates, list | tuple) or not candidates:
        raise InputError(f'candidates must be a list, such as [1, 2] or ["subsets"], not {candidates!r}.')
    every = (each for entry in candidates for each in _meant_by(names, entry))
    expanded = list(itertools.islice(every, estimators.MAX_CANDIDATES + 1))
    if len(expanded) > estimators.MAX_CANDIDATES:
        raise InputError(f"there are over {estimators.MAX_CANDIDATES:,} candidates. List fewer.")
    return expanded


def _meant_by(names: Sequence[str], entry: Any) -> Iterator[Any]:
    p = len(names)
    if entry == "nested":
        yield from (subset_of(names, range(size)) for size in range(p + 1))
    elif entry == "subsets":
        yield from (subset_of(names, c) for k in range(p + 1) for c in itertools.combinations(range(p), k))
    elif isinstance(entry, int | float | np.number):
        yield subset_of(names, range(whole("a candidate's number of inputs", entry, 0, p)))
    elif isinstance(entry, list | tuple):
        yield subset_of(names, [_position(names, name) for name in entry])
    elif entry in names:
        raise InputError(f'a subset is a list of its own: write candidates = [["{entry}"], …].')
    else:
        yield from estimators.expand([entry])


def _position(names: Sequence[str], name: object) -> int:
    for spelling in (str, lambda each: str(each).strip().casefold()):
        if spelling(name) in (known := [*map(spelling, names)]):
            return known.index(spelling(name))
    raise InputError(unknown("input", name, names))


def subset_of(names: Sequence[str], positions: Sequence[int]) -> Subset:
    inputs = tuple(sorted(set(positions)))
    return Subset(inputs, " + ".join(names[j] for j in inputs) or "no input")
