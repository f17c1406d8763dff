"""One experiment's table that asks for all that was ever asked of it in a store."""

from fractions import Fraction
from typing import Any

from cvdist.learners.engines import COMPILED, SCIKIT_LEARN
from cvdist.schemes.ratios import ratios_at
from cvdist.schemes.registry import SCHEMES
from cvdist.simulation.recipe import INNER_GAMMA, METRIC, SELECT
from cvdist.store.records import Layout
from cvdist.study.entries import entry_of
from cvdist.study.metrics import entry_for
from cvdist.study.values import distinct


def experiment_of(layout: Layout) -> dict[str, Any]:
    """Make the table. It leaves out the cells that were taken out of the study before they were finished."""
    settings = layout.settings
    last = layout.requests[-1]
    ratios = _growing_ratios(layout)
    texts = [text for asked in layout.requests for text in asked["gamma"]]
    if dropped_schemes(layout):
        texts = [text for text in texts if any(text in own for own in ratios.values())] or texts
    gamma = _ratios(texts)
    table = {
        "model": settings.model,
        "n": sorted(layout.axes.n),
        "gamma": gamma,
        "schemes": [
            _entry(label, layout.schemes[label], _ratios(own), gamma) for label, own in ratios.items()
        ],
        "replications": last["replications"] if shows_until(layout) else layout.replications,
        **settings.model_dump(include={"permutations", "shuffle", "gap", "level", "keep"}),
    }
    if settings.compare:
        table["compare"] = True
    if shows_until(layout):
        table["until"] = last["until"]
    if last.get("timeout"):
        table["timeout"] = last["timeout"]
    if settings.inner:
        swept = layout.axes.sweep[INNER_GAMMA]
        own = [each if each == "loo" else str(Fraction(each).limit_denominator(10**9)) for each in swept]
        table["inner"] = settings.inner | ({"gamma": _ratios(own)} if any(swept) else {})
    if settings.engine != COMPILED and "(" in str([settings.candidates, layout.facts.candidates]):
        table["engine"] = SCIKIT_LEARN
    if settings.candidates is not None:
        table["candidates"] = settings.candidates
    defaults = layout.facts.defaults or {}
    params = {k: v for k, v in settings.params.items() if v is not None or defaults.get(k, ...) is not None}
    sweep = {k: _swept(layout, k) for k in layout.axes.sweep if not (settings.inner and k == INNER_GAMMA)}
    if layout.has_rules:
        table[SELECT] = sweep.pop(SELECT)
    if layout.has_metrics:
        table["metrics"] = [entry_for(label, options) for label, options in sweep.pop(METRIC).items()]
    return table | {key: each for key, each in (("params", params), ("sweep", sweep)) if each}


def shows_until(layout: Layout) -> bool:
    """Tell whether the last request's rule gives the store's counts better than a fixed number does."""
    counts = {each.replications for each in layout.series}
    return bool(layout.requests[-1].get("until")) and (follows_one_rule(layout) or len(counts) > 1)


def follows_one_rule(layout: Layout) -> bool:
    """Tell whether the last request's `until` has decided all the counts, as it would in a new store."""
    rule = layout.requests[-1].get("until")
    return all(asked.get("until") == rule for asked in layout.requests) and not dropped_schemes(layout)


def dropped_schemes(layout: Layout) -> list[str]:
    """List the labels of the schemes that have a cell that was taken out of the study."""
    positions = {scheme for cell_set in layout.cell_sets for scheme, _ in cell_set.dropped}
    return [layout.axes.schemes[position] for position in sorted(positions)]


def _growing_ratios(layout: Layout) -> dict[str, list[str]]:
    """Give each scheme's ratios as they were asked for, but for those that name only dropped cells."""
    ratios: dict[str, list[str]] = {label: [] for label in layout.axes.schemes}
    for asked in layout.requests:
        for entry in (entry_of(each, asked["gamma"]) for each in asked["schemes"]):
            ratios[entry.label] += entry.gamma
    for label in dropped_schemes(layout):
        ratios[label] = [text for text in ratios[label] if _grows(layout, label, text)]
        if not ratios[label]:
            del ratios[label]
    return ratios


def _grows(layout: Layout, label: str, text: str) -> bool:
    """Tell whether some series has cells of a scheme at a ratio, such as "loo", and has dropped none."""
    axes = layout.axes
    scheme = axes.schemes.index(label)
    gammas = {Fraction(each): position for position, each in enumerate(axes.gamma)}
    for cells, n in {(each.cells, axes.n[each.position[0]]) for each in layout.series}:
        cell_set = layout.cell_sets[cells]
        slots = {(scheme, gammas.get(ratio)) for ratio in ratios_at([text], n)}
        if slots.isdisjoint(cell_set.dropped) and any(cell[:2] in slots for cell in cell_set.cells):
            return True
    return False


def _ratios(texts: list[str]) -> list[Any]:
    """Write ratios as people do: 0.2, but "1/3"."""

    def typed(text: str) -> Any:
        if text in ("all", "loo"):
            return text
        rounded = round(float(Fraction(text)), 4)
        return rounded if Fraction(str(rounded)) == Fraction(text) else text

    return [*map(typed, dict.fromkeys(texts))]


def _entry(label: str, options: dict[str, Any], own: list[Any], gamma: list[Any]) -> Any:
    entry = dict(options)
    if SCHEMES[options["scheme"]].has_ratio and set(own) != set(gamma):
        entry["gamma"] = own
    if label != entry_of(options, []).label or "splitter" in options:  # whose file may move
        entry["label"] = label
    return entry if len(entry) > 1 else entry["scheme"]


def _swept(layout: Layout, key: str) -> Any:
    values = distinct(layout.axes.sweep[key])
    named = layout.named.get(key)
    if not named:
        return values
    labels = map(str, layout.axes.coordinates(key))
    return {
        text: named.get(each, each) if isinstance(each, str) else each
        for text, each in zip(labels, values, strict=True)
    }
