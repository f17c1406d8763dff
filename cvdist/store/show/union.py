"""One experiment's table that asks for all that was ever asked of it in a store."""

from fractions import Fraction
from typing import Any

from cvdist.schemes.registry import SCHEMES
from cvdist.simulation.recipe import COMPILED, INNER_GAMMA, SCIKIT_LEARN
from cvdist.store.records import Layout
from cvdist.study.entries import entry_of
from cvdist.study.values import distinct


def experiment_of(layout: Layout) -> dict[str, Any]:
    settings, last = layout.settings, layout.requests[-1]
    entries = [entry_of(each, asked["gamma"]) for asked in layout.requests for each in asked["schemes"]]
    ratios = {
        label: [g for each in entries if each.label == label for g in each.gamma]
        for label in layout.axes.schemes
    }
    gamma = _ratios([g for asked in layout.requests for g in asked["gamma"]])
    table = {
        "model": settings.model,
        "n": sorted(layout.axes.n),
        "gamma": gamma,
        "schemes": [
            _entry(label, layout.schemes[label], _ratios(own), gamma) for label, own in ratios.items()
        ],
        "replications": last["replications"] if last.get("until") else layout.replications,
        **settings.model_dump(include={"permutations", "shuffle", "gap", "level", "keep"}),
        **{key: last[key] for key in ("until", "timeout") if last.get(key)},
    }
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
    return table | {key: each for key, each in (("params", params), ("sweep", sweep)) if each}


def _ratios(texts: list[str]) -> list[Any]:
    """As people write them: 0.2, but "1/3"."""

    def typed(text: str) -> Any:
        if text in ("all", "loo"):
            return text
        return rough if Fraction(str(rough := round(float(Fraction(text)), 4))) == Fraction(text) else text

    return [*map(typed, dict.fromkeys(texts))]


def _entry(label: str, options: dict[str, Any], own: list[Any], gamma: list[Any]) -> Any:
    entry = dict(options)
    if SCHEMES[options["scheme"]].has_ratio and set(own) != set(gamma):
        entry["gamma"] = own
    if label != entry_of(options, []).label or "splitter" in options:  # whose file may move
        entry["label"] = label
    return entry if len(entry) > 1 else entry["scheme"]


def _swept(layout: Layout, key: str) -> Any:
    values, named = distinct(layout.axes.sweep[key]), layout.named.get(key)
    if not named:
        return values
    labels = map(str, layout.axes.coordinates(key))
    return {
        text: named.get(each, each) if isinstance(each, str) else each
        for text, each in zip(labels, values, strict=True)
    }
