"""Which stored experiments were computed by rules that have since been corrected."""

from typing import NamedTuple

from cvdist.store.records import Layout

REVISION = 1  # of the rules. An experiment records the one that its values were computed by.


class Outdated(NamedTuple):
    """One way in which today's code would compute a stored experiment otherwise."""

    reason: str  # a whole sentence
    schemes: frozenset[str]  # the labels of those that it touches
    wrong: tuple[str, ...] = ()  # the statistics whose stored values are known to be wrong; "*" for all


def outdated(layout: Layout) -> list[Outdated]:
    """Judge from the store's records alone. No model is built."""
    return []
