"""Filling a block from other stores' blocks, which may have other sizes and other cells.

What is written is a block like one from before an extension: some splittings, up to some replication. The
workers then compute only the rest of it.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cvdist.runner.block import Block
from cvdist.simulation.outputs import Outcomes
from cvdist.statistics.sums import by_name, merge
from cvdist.store.backends import Writer
from cvdist.store.kept import read_kept
from cvdist.store.ledger import BlockMarker, Ledger, write_block
from cvdist.store.series import Series
from cvdist.store.shards import empty_outcomes, shard_files
from cvdist.store.tally import FAILURES_KEPT, Tally, accumulate

_PARTIAL = "partial"  # a cover that is no series'
_AT_ONCE = 1 << 12


@dataclass(frozen=True, eq=False)
class Lender:
    """A stored series that computed what another needs."""

    ledger: Ledger
    series: Series
    keys: frozenset[str]  # of the splittings that the two share

    @functools.cached_property
    def marks(self) -> dict[int, BlockMarker]:
        return self.ledger.marks(self.series)


class _Stock(NamedTuple):
    """A lender's block."""

    lender: Lender
    mark: BlockMarker
    tally: Tally
    keys: frozenset[str]

    @property
    def replications(self) -> range:
        start = self.mark.block * self.lender.series.block_size
        return range(start, start + self.mark.replications)


Route = tuple[tuple[int, range], ...]  # which stock gives which replications, from the block's first on


def lent(
    block: Block, lenders: Sequence[Lender], own: Ledger | None, writer: Writer | None, failed: bool
) -> Block | None:
    """What is left of the block, if anything. Without a writer, that is a forecast.

    `failed` says whether cells with failed replications will do.
    """
    series, before = block.series, block.previous
    if before and before.is_due(series):  # it is being mended
        return block
    keys = frozenset(each.key for each in series.splittings)
    mine = [*_stocks(block, Lender(own, series, keys), True)] if own and before else []
    stocks = [*mine, *(stock for each in lenders for stock in _stocks(block, each, failed))]
    while routes := _routes(block, stocks, mine[0] if mine else None):
        count = next(iter(routes))[-1][1].stop - block.replications.start
        taken = {key for some in routes.values() for key in some}
        mark = block.mark._replace(replications=count, cover=series.cover if taken == keys else _PARTIAL)
        if not writer or not (damaged := _copy(block, mark, stocks, routes, writer)):
            fits = [(each.key in taken) * each.fits / len(block.replications) for each in series.splittings]
            share = 1 - count * sum(fits) / sum(each.fits for each in series.splittings)
            return None if mark.is_due(series) else replace(block, previous=mark, share=max(share, 0.01))
        stocks = [each._replace(keys=each.keys - damaged.get(i, set())) for i, each in enumerate(stocks)]
    return block


def _stocks(block: Block, lender: Lender, failed: bool) -> Iterator[_Stock]:
    wanted, series = block.replications, lender.series
    for index in range(wanted.start // series.block_size, wanted[-1] // series.block_size + 1):
        if (mark := lender.marks.get(index)) and (tally := _tally(lender, mark)):
            keys = {
                key for key, count in zip(tally.splittings, tally.failed, strict=True) if failed or not count
            }
            stock = _Stock(lender, mark, tally, lender.keys & keys)
            is_inside = stock.replications[0] in wanted and stock.replications[-1] in wanted
            if series.shard or is_inside:  # sums cannot be cut
                yield stock


def _routes(block: Block, stocks: list[_Stock], mine: _Stock | None) -> dict[Route, list[str]]:
    """The most work that one mark can stand for, if that is more than the block has, and includes it."""
    wanted, fits = block.replications, {each.key: each.fits for each in block.series.splittings}
    alike: dict[tuple[int, ...], list[str]] = {}
    for key in fits:
        alike.setdefault(tuple(i for i, each in enumerate(stocks) if key in each.keys), []).append(key)

    def up_to(stop: int) -> dict[Route, list[str]]:
        found: dict[Route, list[str]] = {}
        for usable, keys in alike.items():
            if (route := _route(stocks, usable, range(wanted.start, stop))) and route[-1][1].stop == stop:
                found.setdefault(route, []).extend(keys)
        return found

    def work(stop: int, keys: frozenset[str]) -> int:
        is_loss = mine and not (keys >= mine.keys and stop >= mine.replications.stop)
        return 0 if is_loss else (stop - wanted.start) * sum(fits[key] for key in keys)

    best, most = {}, work(mine.replications.stop, mine.keys) if mine else 0
    for stop in {route[-1][1].stop for usable in alike if (route := _route(stocks, usable, wanted))}:
        routes = up_to(stop)
        if (amount := work(stop, frozenset(key for keys in routes.values() for key in keys))) > most:
            best, most = routes, amount
    return best


def _route(stocks: list[_Stock], usable: Sequence[int], wanted: range) -> Route:
    """As far as the stocks reach without a hole."""

    def serves(stock: _Stock) -> bool:
        has = stock.replications
        return at in has if stock.lender.series.shard else at == has.start and has.stop <= wanted.stop

    at, route = wanted.start, []
    while at < wanted.stop and (some := [i for i in usable if serves(stocks[i])]):
        farthest = max(some, key=lambda i: stocks[i].replications.stop)
        route.append((farthest, range(at, at := min(stocks[farthest].replications.stop, wanted.stop))))
    return tuple(route)


def _copy(
    block: Block, mark: BlockMarker, stocks: list[_Stock], routes: dict[Route, list[str]], writer: Writer
) -> dict[int, set[str]]:
    """Returns a stock's splittings that proved to be damaged, and has then written nothing."""
    series, tally = block.series, Tally.empty(block.series)
    values = empty_outcomes(series, block.index) if series.shard else None
    steps = sorted(
        ((i, part, keys) for route, keys in routes.items() for i, part in route), key=lambda s: s[1].start
    )
    for i, part, keys in steps:
        stock = stocks[i]
        if stock.lender.series.shard:
            if damaged := set(keys) - _kept(stock.lender, stock.mark)[1].keys():
                return {i: damaged}
            _add_values(block, stock, part, keys, tally, values)
        else:
            _add_sums(series, stock.tally, keys, tally)
        tally.failures += [f for f in stock.tally.failures if f.splitting in keys and f.replication in part]
    for i in {i for i, part, _ in steps if part.start == stocks[i].replications.start}:
        tally.warn(stocks[i].tally.warnings)
        if stocks[i].replications.start == block.replications.start:
            tally.fingerprints = stocks[i].tally.fingerprints[:1]
    taken = sorted(_rows(tally, [key for keys in routes.values() for key in keys]))
    tally.splittings, tally.sums = [tally.splittings[row] for row in taken], tally.sums[taken]
    tally.failures = sorted(tally.failures, key=lambda each: each.replication)[:FAILURES_KEPT]
    write_block(writer, series, mark, shard_files(series, block.index, values) if values else {}, tally)
    return {}


def _add_sums(series: Series, theirs: Tally, keys: list[str], tally: Tally) -> None:
    """A term that they lack is one that these splittings do not have, such as an interval's width."""
    sums, at = by_name(theirs.sums[_rows(theirs, keys)], theirs.rows, tally.rows), _rows(tally, keys)
    sums[:, ~np.isin(tally.rows, theirs.rows)] = 0
    tally.sums[at] = merge(tally.sums[at], sums, len(series.terms))


def _add_values(
    block: Block, stock: _Stock, part: range, keys: list[str], tally: Tally, values: Outcomes | None
) -> None:
    (kept, cells), at = _kept(stock.lender, stock.mark), _rows(tally, keys)
    sums, theirs = tally.sums[at], [cells[key] for key in keys]
    for some in (part[i : i + _AT_ONCE] for i in range(0, len(part), _AT_ONCE)):
        span = slice(some.start - stock.replications.start, some.stop - stock.replications.start)
        outcomes = Outcomes({name: np.ascontiguousarray(own[theirs, span]) for name, own in kept.items()})
        accumulate(sums, block.series, outcomes, some.start)
        if values:
            values.place(at, some.start - block.replications.start, outcomes)
    tally.sums[at] = sums


def _rows(tally: Tally, keys: list[str]) -> list[int]:
    rows = {key: row for row, key in enumerate(tally.splittings)}
    return [rows[key] for key in keys]


@functools.lru_cache(maxsize=2)  # a large block may serve many small ones in turn
def _tally(lender: Lender, mark: BlockMarker) -> Tally | None:
    return lender.ledger.tally(lender.series, mark)


@functools.lru_cache(maxsize=2)
def _kept(lender: Lender, mark: BlockMarker) -> tuple[Outcomes, dict[str, int]]:
    if not (tally := _tally(lender, mark)):
        return Outcomes(), {}
    kept = read_kept(lender.ledger.backend, lender.series, mark, tally)
    return kept.values, kept.sound_cells(lender.series)
