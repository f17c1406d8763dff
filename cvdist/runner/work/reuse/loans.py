"""What other stores have to give to one experiment."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cvdist.runner.block import Block
from cvdist.runner.work.request import Position
from cvdist.runner.work.reuse.copying import Lender, lent
from cvdist.store.backends import Writer
from cvdist.store.ledger import Ledger
from cvdist.store.records import Change, Layout

Lenders = dict[Position, list[Lender]]


class Offer(NamedTuple):
    """Of one stored experiment."""

    lenders: Lenders
    record: Change


@dataclass(frozen=True)
class Loans:
    lenders: Lenders = field(default_factory=dict)
    own: Ledger | None = None  # the borrower's, at the start
    takes_failed: bool = True

    def left_of(self, blocks: list[Block], writer: Writer | None = None) -> list[Block]:
        """What is still to compute once the lenders have given theirs. Without a writer, a forecast."""
        own, left = Ledger(writer.backend) if writer else self.own, dict[int, Block | None]()
        for block in sorted(blocks, key=lambda each: (each.series.position, each.index)):
            if lenders := self.lenders.get(block.series.position):
                left[id(block)] = lent(block, lenders, own, writer, self.takes_failed)
        return [rest for block in blocks if (rest := left.get(id(block), block))]


def with_blocks_for(offers: list[Offer], layout: Layout) -> Layout:
    """Sums cannot be cut, so a new experiment's blocks are made to hold those of its lenders."""
    series = (each.series for offer in offers for some in offer.lenders.values() for each in some)
    sizes = [each.block_size for each in series if not each.shard]
    return layout.model_copy(update={"block_size": max(sizes)}) if sizes else layout


def taken_up(offers: list[Offer], layout: Layout, blocks: list[Block], terms: Loans) -> tuple[Loans, Layout]:
    """The offers that are of use to those blocks, or may be at a later look, and the record of them."""
    lenders, changes = Lenders(), list(layout.changes)
    for offer in offers:
        alone = replace(terms, lenders=offer.lenders)
        running = any(each.stop and each.stop.state == "running" for each in layout.series)
        if running or any(alone.left_of([block]) != [block] for block in blocks):
            lenders |= {at: lenders.get(at, []) + some for at, some in offer.lenders.items()}
            changes += [offer.record] * all(each.what != offer.record.what for each in changes)
    return replace(terms, lenders=lenders) if lenders else Loans(), layout.model_copy(
        update={"changes": changes}
    )
