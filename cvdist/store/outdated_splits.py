"""The stored schemes whose rows were split by rules that have since been corrected."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from cvdist.store.records import Layout

Entry = Mapping[str, Any]

_OF_TABLES = ("table", "population")
_WITHOUT_TIES = ("location", "ar", "henon", "linear")
_BOOTSTRAPS = ("bootstrap", "632", "632+", "optimism")


class Change(NamedTuple):
    reason: str
    schemes: frozenset[str]  # the labels of those that it touches
    is_wrong: bool  # whether their values are known to be wrong. Otherwise they may only differ from today's.


def changes(layout: Layout) -> Iterator[Change]:
    for rule in (_rounding, _strata, _rows_of_groups, _mixed_groups, _no_time, _inner_time, _copies):
        yield from (change for change in rule(layout) if change.schemes)


def _rounding(layout: Layout) -> Iterator[Change]:
    reason = (
        "Its stratified test sets took their odd rows from the same strata every time, so rows had unequal "
        "chances of being tested wherever a stratum's share was not whole."
    )
    yield Change(reason, _using(layout, lambda e: "stratify" in e and e["scheme"] != "kfold"), True)


def _strata(layout: Layout) -> Iterator[Change]:
    """Find the stratified schemes that changed. Even quartiles and two classes in equal folds did not."""
    labels = _using(layout, lambda entry: "stratify" in entry and entry["scheme"] == "kfold")
    if layout.settings.model in _WITHOUT_TIES and not layout.settings.inner:
        even = {label for label in labels if "group" not in layout.schemes[label]}
        for series in layout.series:
            n = layout.axes.n[series.position[0]]
            cells = layout.cell_sets[series.cells].cells
            even -= {layout.axes.schemes[cell.scheme] for cell in cells if n % 2 or n % (cell.size or 1)}
        labels -= even
    reason = (
        "Strata now follow the task and allow for equal targets, and they fill uneven folds in another way."
    )
    yield Change(reason, labels, False)


def _rows_of_groups(layout: Layout) -> Iterator[Change]:
    if layout.settings.shuffle or not _comes_by_group(layout):
        return
    reason = "Its splits by rows met each group's rows side by side, so they behaved like splits by groups."
    split_in_order = _labels(layout, _splits_in_order) - _leaving_one_out(layout)
    splitters = _labels(layout, lambda entry: entry["scheme"] == "splitter")
    if layout.settings.inner and _splits_in_order(layout.settings.inner):
        split_in_order = frozenset(layout.schemes)  # the final fit selects on all rows, in their order
    yield Change(reason, split_in_order, True)
    if layout.settings.inner and layout.settings.inner["scheme"] == "splitter":
        splitters = frozenset(layout.schemes)
    yield Change(
        "A splitter now meets the rows of groups in random order.", splitters - split_in_order, False
    )


def _mixed_groups(layout: Layout) -> Iterator[Change]:
    """A model of the user's may mix its groups' rows too. That shows when its values are computed again."""

    def takes_groups_in_order(entry: Entry) -> bool:
        return "group" in entry and "repeats" not in entry and entry["scheme"] != "permutation"

    reason = (
        "Among mixed rows, its splits took the groups as they first appeared, which puts small ones last."
    )
    if layout.settings.shuffle:
        yield Change(reason, _using(layout, takes_groups_in_order), layout.settings.model in _OF_TABLES)
    elif takes_groups_in_order(layout.settings.inner or {}):
        yield Change(reason, _labels(layout, lambda entry: "group" not in entry), False)


def _no_time(layout: Layout) -> Iterator[Change]:
    if layout.settings.model in _OF_TABLES:
        reason = "It split by time, but the rows of a table are drawn in random order."
        yield Change(reason, _using(layout, lambda entry: _follows_time(entry, layout)), True)


def _inner_time(layout: Layout) -> Iterator[Change]:
    def mixes_rows(entry: Entry) -> bool:
        return "group" not in entry and (
            "repeats" in entry or entry["scheme"] in ("permutation", *_BOOTSTRAPS)
        )

    if layout.settings.inner and _follows_time(layout.settings.inner, layout):
        reason = "Its inner scheme splits by time, and was given the training rows out of order."
        yield Change(reason, _labels(layout, mixes_rows), True)
        reason = (
            "An inner scheme that splits by time now gets the rows in order, however a splitter lists them."
        )
        yield Change(reason, _labels(layout, lambda entry: entry["scheme"] == "splitter"), False)


def _copies(layout: Layout) -> Iterator[Change]:
    """Find the bootstraps whose inner splits changed. RidgeCV makes none unless it is given a `cv`."""
    candidates = [layout.facts.candidates, *(truth.candidates for truth in layout.facts.truths.values())]
    tunes_itself = re.search(r"(?<!Ridge)(?<!RidgeClassifier)CV\(|\bcv=(?!None)", str(candidates))
    inner = layout.settings.inner
    if tunes_itself or (inner and "group" not in inner):
        reason = (
            "A resampled row's copies fell on both sides of the inner splits, which favours overfitting. "
            "That is now the option split_copies = true."
        )
        yield Change(reason, _labels(layout, lambda entry: entry["scheme"] in _BOOTSTRAPS), True)
    elif inner:
        reason = "An inner scheme now tests on each distinct row of a resample only once."
        yield Change(reason, _labels(layout, lambda entry: entry["scheme"] in _BOOTSTRAPS), False)


def _labels(layout: Layout, test: Callable[[Entry], bool]) -> frozenset[str]:
    return frozenset(label for label, entry in layout.schemes.items() if test(entry))


def _using(layout: Layout, test: Callable[[Entry], bool]) -> frozenset[str]:
    """Name the schemes that pass a test. All of them rest on an inner scheme that does."""
    inner = layout.settings.inner
    return frozenset(layout.schemes) if inner and test(inner) else _labels(layout, test)


def _comes_by_group(layout: Layout) -> bool:
    if layout.settings.model == "linear":
        has_groups = any(size not in (None, 0) for size in layout.values_of("group_size"))
        return has_groups and not any(layout.values_of("path"))
    return layout.settings.model in _OF_TABLES and any(layout.values_of("groups"))


def _splits_in_order(entry: Entry) -> bool:
    return entry["scheme"] in ("holdout", "kfold", "rolling") and not entry.keys() & {"group", "repeats"}


def _leaving_one_out(layout: Layout) -> frozenset[str]:
    """Name the schemes all of whose cells have a fold for each row, to which the order is nothing."""
    labels = set(_labels(layout, lambda entry: entry["scheme"] == "kfold"))
    for series in layout.series:
        n = layout.axes.n[series.position[0]]
        labels -= {layout.axes.schemes[c.scheme] for c in layout.cell_sets[series.cells].cells if c.size < n}
    return frozenset(labels)


def _follows_time(entry: Entry, layout: Layout) -> bool:
    has_gap = layout.settings.gap > 0 and entry["scheme"] in ("holdout", "kfold")
    return has_gap or entry["scheme"] == "rolling" or "TimeSeriesSplit" in entry.get("splitter", "")
