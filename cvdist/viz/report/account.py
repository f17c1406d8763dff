"""A study in the words of a paper's methods section, with BibTeX for what those cite. All is plain text."""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cvdist.schemes.registry import SCHEMES
from cvdist.statistics.summary import About, Summary
from cvdist.store.records import Manifest, Settings
from cvdist.study.values import label
from cvdist.viz import words
from cvdist.viz.plots.rows import coordinates, is_labels, is_loo, levels
from cvdist.viz.view import markup

_SCHEMES = {  # each with its keys in references.bib
    "holdout": ("hold-out", ()),
    "kfold": ("K-fold cross-validation", ("stone1974", "geisser1975")),
    "permutation": ("randomized permutation cross-validation", ("burman1989",)),
    "rolling": ("rolling-origin evaluation", ("tashman2000",)),
    "apparent": ("the apparent error", ()),
    "bootstrap": ("the leave-one-out bootstrap", ("efron1997",)),
    "632": ("the .632 bootstrap", ("efron1983",)),
    "632+": ("the .632+ bootstrap", ("efron1997",)),
    "optimism": ("the optimism-corrected bootstrap", ("efron1983",)),
    "splitter": ("cross-validation", ()),
}
_INTERVALS = {
    "rows": ("a normal interval over the rows' losses", ("bayle2020",)),
    "splits": ("a t interval over the splits' scores", ()),
    "corrected": ("the corrected t interval", ("nadeau2003",)),
    "bates": ("the nested cross-validation interval", ("bates2024",)),
    "5x2": ("the 5×2 t interval", ()),
    "conservative": ("the conservative z interval", ("nadeau2003",)),
}
_OPTIONS = {
    "repeats": "{} random order{} of the rows",
    "stratify": "stratification",
    "group": "groups kept whole",
    "pool": "pooled predictions",
    "window": "a window of {} rows",
    "resamples": "{} resamples",
    "permutations": "{} permutations",
    "splitter": "the splits of {}",
}
_MOST_LISTED = 9


class Account(NamedTuple):
    paragraphs: list[str]
    bibtex: str


class _Sources:
    """The entries of references.bib, and which of them have been cited."""

    def __init__(self) -> None:
        entries = markup.text("report/references.bib").strip().split("\n\n")
        self._entries = {re.split("[{,]", entry)[1]: entry for entry in entries}
        self.cited: dict[str, str] = {}

    def cite(self, text: str, keys: Sequence[str]) -> str:
        """Only a work's first mention has the citation."""
        new = {key: self._entries[key] for key in keys if key not in self.cited}
        self.cited |= new
        return f"{text} ({'; '.join(map(_author_year, new.values()))})" if new else text


def _author_year(entry: str) -> str:
    fields = dict(re.findall(r"(\w+) = \{(.*)\}", entry))
    names = [name.partition(",")[0] for name in fields["author"].split(" and ")]
    return f"{words.listing(names) if len(names) < 3 else names[0] + ' et al.'} {fields['year']}"


def account(summary: Summary, manifest: Manifest, is_complete: bool) -> Account:
    """A paragraph on what all experiments share, and then one on each."""
    sources, versions = _Sources(), dict.fromkeys(each["cvdist"] for each in manifest.versions)
    opening = [
        sources.cite("Estimates of the generalization error were studied by simulation", ["larsen1999"])
        + f", with cvdist {words.listing(versions)} and the seed {manifest.seed}.",
        "Each replication draws a data set of N rows, and all schemes see the same data sets, so their "
        "differences are paired. Every ± is one Monte Carlo standard error.",
    ]
    if summary.table["gamma_effective"].notna().any():
        opening.append("γ is the share of the rows that is tested on, rounded to whole rows or folds.")
    opening += ["The run is unfinished, so the counts below are not final."] * (not is_complete)
    paragraphs = [
        _experiment(summary, name, manifest.experiments[name].settings, sources)
        for name in summary.experiments
    ]
    return Account([" ".join(opening), *paragraphs], "\n\n".join(sources.cited.values()))


def _experiment(summary: Summary, name: str, settings: Settings, sources: _Sources) -> str:
    about, at = summary.experiments[name], coordinates(summary)
    at = at[at["experiment"] == name]
    params = words.listing(f"{k} = {label(v)}" for k, v in about.params.items() if k not in about.swept)
    swept = [key for key in ("n", *about.swept) if key not in ("candidates", "inner_gamma")]
    grid = "; ".join(f"{words.symbol(key)} = {_values(key, levels(at[key]))}" for key in swept)
    ratios = {text: _ratios(at[at["scheme"] == text]) for text in levels(at["scheme"])}
    shared = min(found) if len(found := set(ratios.values()) - {""}) == 1 else ""
    task = _task(about, settings, sources)
    schemes = [_scheme(text, about, "" if shared else each, sources) for text, each in ratios.items()]
    estimated = words.listing(
        {"best_risk": "lowest reachable error"}.get(k, "true error") for k in about.estimated
    )
    sentences = [
        f"Experiment “{name}” used the {about.model} model{params and f' with {params}'}, at {grid}.",
        task,
        f"The error was estimated by {'; by '.join(schemes)}.",
        shared and f"Schemes with a ratio were run at γ = {shared}.",
        "The rows were shuffled before they were split." * settings.shuffle,
        f"A gap of {settings.gap} on each side of the test rows was not fitted to." * bool(settings.gap),
        f"The {estimated} had to be estimated by simulation." * bool(estimated),
        _counts(summary.table.loc[at.index]) + words.stopping(about),
    ]
    return " ".join(filter(None, sentences))


def _values(key: str, found: Sequence[Any]) -> str:
    texts = [words.value(key, each) for each in found]
    if len(texts) > _MOST_LISTED and not is_labels(found):
        return f"{len(texts)} values from {texts[0]} to {texts[-1]}"
    return words.listing(texts)


def _ratios(at: pd.DataFrame) -> str:
    loo = is_loo(at)
    is_always = at["n"].nunique() > 1 and loo.groupby(at["n"]).any().all()
    rest = levels(at["gamma"][~loo] if is_always else at["gamma"])
    return " and ".join(["1/N"] * bool(is_always) + [_values("gamma", rest)] * bool(rest))


def _task(about: About, settings: Settings, sources: _Sources) -> str:
    names = words.listing(map(str, about.values.get("candidates") or about.candidates))
    if "candidates" in about.swept:
        task = f"The learners were {names}"
    elif len(about.candidates) > 1:
        task = f"The candidates were {names}"
    else:
        return f"It had one candidate, “{names}”."
    if not settings.inner:
        return task + (
            ", and the one with the lowest estimate was selected." if "candidates" not in about.swept else "."
        )
    ratios = [each for each in about.values.get("inner_gamma", []) if each != 0]
    inner = _entry(settings.inner, about, _values("gamma", ratios), sources)
    return (
        f"{task}. {sources.cite('Selection was nested within each design set', ['varma2006'])}, by {inner}."
    )


def _scheme(text: str, about: About, ratios: str, sources: _Sources) -> str:
    entry = about.schemes.get(text) or {"scheme": text}
    is_own = text.partition("(")[0] != entry["scheme"] and text != entry.get("splitter")
    return _entry(entry, about, ratios, sources) + f", shown as “{text}”" * is_own


def _entry(entry: Mapping[str, Any], about: About, ratios: str, sources: _Sources) -> str:
    name = entry["scheme"]
    parameters = inspect.signature(SCHEMES[name].make).parameters
    options = {key: entry.get(key, parameters[key].default) for key in SCHEMES[name].options}
    options |= {"permutations": about.permutations} if name == "permutation" else {}
    details = [
        _OPTIONS.get(key, f"{key} = {{}}").format(each, "s" * (each != 1))
        for key, each in options.items()
        if each
    ]
    text = sources.cite(*_SCHEMES.get(name, (name, ()))) + (ratios and f" at γ = {ratios}")
    if interval := entry.get("interval"):
        named = sources.cite(*_INTERVALS.get(interval, (f"the interval “{interval}”", ())))
        details.append(f"{named} at the level {about.level:g}")
    return text + f", with {words.listing(details)}" * bool(details)


def _counts(rows: pd.DataFrame) -> str:
    tried, failed = rows["replications"] + rows["failed"], rows["failed"]
    count = " to ".join(f"{each:,}" for each in sorted({tried.min(), tried.max()}))
    text = f"Each cell has {count} replications."
    if failed.any():
        text += (
            f" In {(failed > 0).sum()} of {len(rows)} cells, up to {failed.max():,} failed and were left out."
        )
    return text
