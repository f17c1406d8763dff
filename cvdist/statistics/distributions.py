"""Medians, quantiles and shares. No sums give them, so they are read from the kept replications."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.moments import GROUPS
from cvdist.statistics.moments import share_of
from cvdist.statistics.quantiles import Estimate, MissedError, Window, reach_for
from cvdist.statistics.replications import MOST_VALUES

OUTPUTS = ("estimate", "risk", "risk_refit")  # which have a distribution, as each recorded value has
FORMS = "median(risk_refit), quantile(estimate, 0.2) or share(risk_refit, 0.85, 1.15)"

# Each completes "There is no value, because …".
NOT_KEPT = (
    'it needs the single replications, and keep = "summary" stores only their sums. Run the study with '
    'keep = "replications" into a new store.'
)
DAMAGED = "the stored replications cannot be read. `cvdist verify` checks the store."

_CALL = re.compile(r"(median|quantile|share)\s*\((.*)\)", re.IGNORECASE)

# Gives the values of some cells in a span, by (cell, replication). NaN is no value.
Read = Callable[[np.ndarray, range], np.ndarray]


class Quantile(NamedTuple):
    """The value that the share `level` of an output's values lie under."""

    of: str
    level: float


class Share(NamedTuple):
    """The share of an output's values from `low` to `high`, both included."""

    of: str
    low: float
    high: float


Distribution = Quantile | Share


class Measured(NamedTuple):
    """A quantile or a share of some cells."""

    value: np.ndarray  # (cell,)
    se: np.ndarray
    groups: np.ndarray  # (cell, group), for paired errors
    is_rough: np.ndarray  # too few values lie beyond a quantile for a sure error
    counts: np.ndarray  # of the replications that have a value

    @classmethod
    def empty(cls, cells: int) -> "Measured":
        return cls(
            value=np.full(cells, np.nan),
            se=np.full(cells, np.nan),
            groups=np.full((cells, GROUPS), np.nan),
            is_rough=np.zeros(cells, bool),
            counts=np.zeros(cells, np.int64),
        )


@functools.lru_cache(maxsize=1024)
def distribution_of(name: str) -> Distribution | None:
    """Read a name such as "quantile(estimate, 0.2)". It is None for any other kind of statistic."""
    call = _CALL.fullmatch(name.strip())
    if not call:
        return None
    function = call[1].lower()
    output, *texts = (each.strip() for each in call[2].split(","))
    numbers = [_number(text) for text in texts]
    if len(numbers) != {"median": 0, "quantile": 1, "share": 2}[function] or any(map(math.isnan, numbers)):
        raise InputError(f"{name!r} is not a statistic. Write it as in {FORMS}.")
    if function == "share":
        if numbers[0] > numbers[1]:
            raise InputError(f"{name!r} has its ends the wrong way round. Give the lower one first.")
        return Share(output, *numbers)
    level = numbers[0] if numbers else 0.5
    if not 0 < level < 1:
        raise InputError(f"{name!r} needs a level between 0 and 1, such as 0.2 for the 20th percentile.")
    return Quantile(output, level)


def _number(text: str) -> float:
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        return math.nan


@np.errstate(all="ignore")
def measure(distribution: Distribution, read: Read, cells: int, spans: Sequence[range]) -> Measured:
    """Read each of that many cells once, a few cells and one span at a time."""
    measured = Measured.empty(cells)
    if not spans:
        return measured
    reach = reach_for(spans[-1].stop)
    at_once = max(MOST_VALUES // (len(spans[0]) + 8 * reach), 1)
    for start in range(0, cells, at_once):
        some = np.arange(start, min(start + at_once, cells))
        if isinstance(distribution, Share):
            estimates, counts = _shares(distribution, read, some, spans)
        else:
            estimates, counts = _quantiles(distribution, read, some, spans, reach)
        measured.counts[some] = counts
        for cell, estimate in zip(some, estimates, strict=True):
            measured.value[cell] = estimate.value
            measured.se[cell] = estimate.se
            measured.groups[cell] = estimate.groups
            measured.is_rough[cell] = estimate.is_rough
    return measured


def _shares(
    share: Share, read: Read, cells: np.ndarray, spans: Sequence[range]
) -> tuple[list[Estimate], np.ndarray]:
    hits = np.zeros((len(cells), GROUPS))
    sizes = np.zeros((len(cells), GROUPS))
    for span in spans:
        groups = np.arange(span.start, span.stop) % GROUPS
        for row, values in enumerate(read(cells, span)):
            hits[row] += np.bincount(groups, (share.low <= values) & (values <= share.high), GROUPS)
            sizes[row] += np.bincount(groups, ~np.isnan(values), GROUPS)
    counts = sizes.sum(axis=1)
    whole = share_of(hits.sum(axis=1), counts, can_vary=True)
    estimates = zip(whole.value, whole.se, hits / sizes, strict=True)
    return [Estimate(*each, is_rough=False) for each in estimates], counts


def _quantiles(
    quantile: Quantile, read: Read, cells: np.ndarray, spans: Sequence[range], reach: int
) -> tuple[list[Estimate], np.ndarray]:
    windows = [Window(quantile.level, reach) for _ in cells]
    counts = np.zeros(len(cells))
    for span in spans:
        groups = np.arange(span.start, span.stop) % GROUPS
        for row, values in enumerate(read(cells, span)):
            is_given = np.isfinite(values)
            windows[row].add(values[is_given], groups[is_given])
            counts[row] += is_given.sum()
    try:
        return [window.estimate() for window in windows], counts
    except MissedError:
        return _quantiles(quantile, read, cells, spans, 4 * reach)
