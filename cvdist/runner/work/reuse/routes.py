"""Choosing which blocks of other stores give which replications of a block."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cvdist.runner.block import Block
from cvdist.store.ledger import BlockMarker, Ledger
from cvdist.store.series import Series
from cvdist.store.tally import BlockSums


@dataclass(frozen=True, eq=False)
class SourceSeries:
    """A stored series that computed what another needs."""

    ledger: Ledger
    series: Series
    keys: frozenset[str]  # of the splittings that the two share

    @functools.cached_property
    def markers(self) -> dict[int, BlockMarker]:
        return self.ledger.marks(self.series)


class SourceBlock(NamedTuple):
    """A finished block of a source."""

    source: SourceSeries
    marker: BlockMarker
    sums: BlockSums
    keys: frozenset[str]  # of the splittings that it can give

    @property
    def replications(self) -> range:
        return self.marker.span(self.source.series)

    def can_give(self, first: int, wanted: range) -> bool:
        """Tell whether it can go on from the replication `first`. Sums cannot be cut."""
        if self.source.series.shard:
            return first in self.replications
        return first == self.replications.start and self.replications.stop <= wanted.stop


class Step(NamedTuple):
    giver: int  # a position in a list of source blocks
    replications: range


Route = tuple[Step, ...]  # from a block's first replication on, without a hole
Routes = dict[Route, list[str]]  # with the keys of the splittings that take each. All end together.


def source_blocks(block: Block, source: SourceSeries, takes_failed: bool) -> Iterator[SourceBlock]:
    """Yield those of a source's blocks that have some of a block's replications."""
    wanted = block.replications
    size = source.series.block_size
    for index in range(wanted.start // size, wanted[-1] // size + 1):
        marker = source.markers.get(index)
        sums = read_sums(source, marker) if marker else None
        if marker is None or sums is None:
            continue
        keys = source.keys & sums.having(marker.replications)
        if not takes_failed:
            keys -= {key for key, failed in zip(sums.splittings, sums.failed, strict=True) if failed}
        yield SourceBlock(source, marker, sums, keys)


def best_routes(block: Block, givers: list[SourceBlock], own: SourceBlock | None) -> Routes:
    """Find the most work that one marker can stand for, if that includes what the block has, and is more."""
    wanted = block.replications
    fits = {each.key: each.fits for each in block.series.splittings}
    by_givers: dict[tuple[int, ...], list[str]] = {}  # the splittings that have the same givers
    for key in fits:
        usable = tuple(index for index, giver in enumerate(givers) if key in giver.keys)
        by_givers.setdefault(usable, []).append(key)

    def amount(stop: int, keys: frozenset[str]) -> int:
        if own and not (keys >= own.keys and stop >= own.replications.stop):
            return 0
        return (stop - wanted.start) * sum(fits[key] for key in keys)

    best: Routes = {}
    most = amount(own.replications.stop, own.keys) if own else 0
    longest = [_route(givers, usable, wanted) for usable in by_givers]
    for stop in {route[-1].replications.stop for route in longest if route}:
        routes: Routes = {}
        for usable, keys in by_givers.items():
            route = _route(givers, usable, range(wanted.start, stop))
            if route and route[-1].replications.stop == stop:
                routes.setdefault(route, []).extend(keys)
        found = amount(stop, keys_of(routes))
        if found > most:
            best = routes
            most = found
    return best


def keys_of(routes: Routes) -> frozenset[str]:
    return frozenset(key for keys in routes.values() for key in keys)


def _route(givers: list[SourceBlock], usable: Sequence[int], wanted: range) -> Route:
    """Go as far as the usable blocks reach without a hole."""
    first = wanted.start
    steps = []
    while first < wanted.stop:
        able = [index for index in usable if givers[index].can_give(first, wanted)]
        if not able:
            break
        farthest = max(able, key=lambda index: givers[index].replications.stop)
        stop = min(givers[farthest].replications.stop, wanted.stop)
        steps.append(Step(farthest, range(first, stop)))
        first = stop
    return tuple(steps)


@functools.lru_cache(maxsize=2)  # a large block may serve many small ones in turn
def read_sums(source: SourceSeries, marker: BlockMarker) -> BlockSums | None:
    return source.ledger.tally(source.series, marker)
