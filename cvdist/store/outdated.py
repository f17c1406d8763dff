"""Which stored experiments were computed by rules that have since been corrected."""

from collections.abc import Iterator
from typing import NamedTuple

from cvdist.store import outdated_splits
from cvdist.store.records import Layout

REVISION = 1  # of the rules. An experiment records the one that its values were computed by.


class Outdated(NamedTuple):
    """One way in which today's code would compute a stored experiment otherwise."""

    reason: str  # a whole sentence
    schemes: frozenset[str]  # the labels of those that it touches
    wrong: tuple[str, ...] = ()  # the statistics whose stored values are known to be wrong; "*" for all


def outdated(layout: Layout) -> list[Outdated]:
    """Judge from the store's records alone. No model is built."""
    if layout.revision >= REVISION:
        return []
    return [found for rule in _RULES for found in rule(layout)]


def _sampled_truth(layout: Layout) -> Iterator[Outdated]:
    facts = layout.facts
    model = layout.settings.model
    is_format_1 = facts.defaults is None
    if model == "population":
        is_sampled = any(":" in str(loss) for loss in layout.values_of("loss"))
    else:
        is_sampled = facts.measures_risk or (is_format_1 and "risk" in facts.estimated)
    if not is_sampled:
        return
    wrong = ["mse_refit", "rmse", "correlation"]
    if any("interval" in entry for entry in layout.schemes.values()):
        wrong += ["coverage", "coverage_risk", "miss_above", "miss_below"]
    if model == "table":  # whose samples vary less than fresh ones
        wrong += ["sd", "mse_variance"]
    reason = "Its true values were measured on a sample of rows, whose noise was not recorded or taken off."
    holdouts = {label for label, entry in layout.schemes.items() if entry["scheme"] == "holdout"}
    if layout.schemes.keys() - holdouts:
        yield Outdated(reason, frozenset(layout.schemes.keys() - holdouts), tuple(wrong))
    if holdouts:  # whose terms of the MSE are measured against each replication's own truth
        wrong += [name for name in ("mse_variance", "mse_bias", "mse_cross") if name not in wrong]
        yield Outdated(reason, frozenset(holdouts), tuple(wrong))


def _idle_imputer(layout: Layout) -> Iterator[Outdated]:
    if any("imputer" in note for note in layout.facts.notes):
        reason = "A candidate's imputer saw no missing cell, since the table's medians were filled in first."
        yield Outdated(reason, frozenset(layout.schemes), ("*",))


def _splits(layout: Layout) -> Iterator[Outdated]:
    for change in outdated_splits.changes(layout):
        yield Outdated(change.reason, change.schemes, ("*",) if change.is_wrong else ())


_RULES = (_sampled_truth, _idle_imputer, _splits)
