"""What other stores have to give to one experiment."""

from dataclasses import dataclass, field
from typing import NamedTuple

from cvdist.runner.block import Block
from cvdist.runner.work.reuse.copying import fill
from cvdist.runner.work.reuse.routes import SourceSeries
from cvdist.runner.work.stored import Position
from cvdist.store.backends import Writer
from cvdist.store.ledger import Ledger
from cvdist.store.records import Change, Layout

Sources = dict[Position, list[SourceSeries]]  # by the series that they serve


class Offer(NamedTuple):
    """What one stored experiment can give, and the record of having taken it."""

    sources: Sources
    record: Change


@dataclass(frozen=True)
class ReusePlan:
    sources: Sources = field(default_factory=dict)
    own: Ledger | None = None  # of the store that takes, at the start
    takes_failed: bool = True  # whether cells with failed replications will do

    def left(self, blocks: list[Block], writer: Writer | None = None) -> list[Block]:
        """Copy what the sources have of some blocks, and give the rest. Without a writer, only forecast."""
        own = Ledger(writer.backend) if writer else self.own
        rest: dict[int, Block | None] = {}
        # In this order, a source's large block is read once for all the small ones that it serves.
        for block in sorted(blocks, key=lambda each: (each.series.position, each.index)):
            sources = self.sources.get(block.series.position)
            rest[id(block)] = fill(block, sources, own, writer, self.takes_failed) if sources else block
        return list(filter(None, (rest[id(block)] for block in blocks)))


def with_blocks_for(offers: list[Offer], layout: Layout) -> Layout:
    """Make a new experiment's blocks as long as those of sources that keep only sums, which cannot be cut."""
    series = [each.series for offer in offers for some in offer.sources.values() for each in some]
    sizes = [each.block_size for each in series if not each.shard]
    return layout.model_copy(update={"block_size": max(sizes)}) if sizes else layout


def plan_reuse(
    offers: list[Offer], layout: Layout, blocks: list[Block], own: Ledger | None, takes_failed: bool
) -> tuple[ReusePlan, Layout]:
    """Take the offers that serve those blocks, or may serve a later look, and record them in the layout."""
    may_grow = any(each.stop and each.stop.state == "running" for each in layout.series)
    sources: Sources = {}
    changes = list(layout.changes)
    for offer in offers:
        alone = ReusePlan(offer.sources, own, takes_failed)
        if not may_grow and all(alone.left([block]) == [block] for block in blocks):
            continue
        for position, some in offer.sources.items():
            sources.setdefault(position, []).extend(some)
        if all(each.what != offer.record.what for each in changes):
            changes.append(offer.record)
    plan = ReusePlan(sources, own, takes_failed) if sources else ReusePlan()
    return plan, layout.model_copy(update={"changes": changes})
