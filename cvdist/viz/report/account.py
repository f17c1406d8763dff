"""A study in the words of a paper's methods section, with BibTeX for what those cite. All is plain text."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from cvdist import words
from cvdist.schemes.registry import SCHEMES
from cvdist.statistics.summary import Summary
from cvdist.store.records import Layout, Manifest
from cvdist.study.values import label
from cvdist.viz import labels
from cvdist.viz.plots.cells import coordinates, facts, is_labels, is_loo, levels
from cvdist.viz.report.citations import Citations
from cvdist.viz.view import descriptions

_SCHEMES = {  # each with its keys in references.bib
    "holdout": ("hold-out", ()),
    "kfold": ("K-fold cross-validation", ("stone1974", "geisser1975")),
    "permutation": ("randomized permutation cross-validation", ("burman1989",)),
    "rolling": ("rolling-origin evaluation", ("tashman2000",)),
    "apparent": ("the apparent value (on the rows that were fitted)", ()),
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
    "repeats": "{} repeat{} on shuffled rows",
    "stratify": "stratification",
    "group": "groups kept whole",
    "pool": "pooled predictions",
    "window": "a window of {} rows",
    "resamples": "{} resamples",
    "permutations": "{} permutations",
    "splitter": "the splits of {}",
}
_MOST_LISTED = 9
_TOLD_APART = ("candidates", "inner_gamma", "loss", "metric", "select")  # each has a sentence of its own


class Account(NamedTuple):
    paragraphs: list[str]
    bibtex: str


def account(summary: Summary, manifest: Manifest, is_complete: bool) -> Account:
    """Write a paragraph on what all experiments share, and then one on each."""
    citations = Citations()
    versions = words.listing(dict.fromkeys(each["cvdist"] for each in manifest.versions))
    subject = citations.cite("Prediction error and its estimates were studied by Monte Carlo", ["larsen1999"])
    opening = [
        f"{subject}, with cvdist {versions} and the seed {manifest.seed}.",
        "Each replication draws a data set of n rows. Within an experiment, all schemes and learners see the "
        "same data sets, so their differences are paired. Every ± is one Monte Carlo standard error.",
    ]
    if summary.table["gamma_effective"].notna().any():
        opening.append("γ is the share of the rows that is tested on, rounded to whole rows or folds.")
    if summary.table[summary.column("estimate")].notna().any():
        opening.append(
            "An estimate's bias and root mean squared error are measured against the true value of the model "
            "that is fitted to all n rows."
        )
    if not is_complete:
        opening.append("The run is unfinished, so the counts below are not final.")
    paragraphs = [
        " ".join(_Experiment(summary, name, layout, citations).sentences())
        for name, layout in manifest.experiments.items()
    ]
    return Account([" ".join(opening), *paragraphs], citations.bibtex())


class _Experiment:
    """The sentences on one experiment. Each method gives those on one subject."""

    def __init__(self, summary: Summary, name: str, layout: Layout, citations: Citations) -> None:
        at = coordinates(summary)
        self._at = at[at["experiment"] == name]
        self._facts = facts(summary).loc[self._at.index]
        self._about = summary.experiments[name]
        self._name = name
        self._layout = layout
        self._citations = citations

    def sentences(self) -> list[str]:
        return [
            *self._data(),
            *self._learners(),
            *self._selection(),
            *self._metrics(),
            *self._schemes(),
            *self._truth(),
            *self._counts(),
            *descriptions.stopping(self._about),
        ]

    def _data(self) -> list[str]:
        about = self._about
        source = f"used the {about.model} model"
        params = {key: each for key, each in about.params.items() if key not in (*about.swept, *_TOLD_APART)}
        if about.model == "table":
            source = (
                f"drew its rows without replacement from the table {params.pop('path', 'that was given')}"
            )
            params.pop("data", None)
        if params:
            source += f", with {words.listing(f'{key} = {label(each)}' for key, each in params.items())}"
        swept = [key for key in ("n", *about.swept) if key not in _TOLD_APART]
        grid = "; ".join(f"{words.dimension(key)} = {_values(key, levels(self._at[key]))}" for key in swept)
        return [f"Experiment “{self._name}” {source}, at {grid}."]

    def _learners(self) -> list[str]:
        about = self._about
        if not about.learners:
            given = self._layout.settings.candidates or about.candidates
            if about.compare:
                return [f"The learners were {_candidates(given)}."]
            if len(about.candidates) == 1:
                return [f"It had one candidate, {_candidates(given)}."]
            return [f"The candidates were {_candidates(given)}."]
        named = self._layout.named.get("candidates", {})
        texts = []
        for learner, candidates in about.learners.items():
            own = _candidates(named.get(learner) or candidates)
            texts.append(f"“{learner}”, which is {own}" if learner in named else own)
        return [f"The learners were {'; '.join(texts)}."]

    def _selection(self) -> list[str]:
        about = self._about
        inner = self._layout.settings.inner
        if about.compare:
            found = [
                "Two learners were compared on the same splits. Each value is the second's less the first's."
            ]
            return [*found, self._nesting(inner)] if inner else found
        if len(about.candidates) == 1:
            return []
        start = "Where a learner has several candidates, the" if about.learners else "The"
        rules = {
            "min": "the one with the lowest estimated loss",
            "1se": "the first whose estimated loss was within one standard error of the lowest",
        }
        used = about.values["select"] if self._layout.has_rules else ["min"]
        chosen = " under one rule, and under the other ".join(rules[each] for each in used)
        found = [f"{start} selected candidate was {chosen}."]
        if not inner:
            return [*found, "The splits that selected also gave the estimate."]
        return [*found, self._nesting(inner)]

    def _nesting(self, inner: Mapping[str, Any]) -> str:
        ratios = [each for each in self._about.values.get("inner_gamma", []) if each != 0]
        at_ratios = f"γ = {_values('gamma', ratios)}" if ratios else ""
        nested = self._citations.cite("Selection was nested within each training set", ["varma2006"])
        return f"{nested}, by {self._entry(inner, at_ratios)}."

    def _metrics(self) -> list[str]:
        about = self._about
        losses = about.values.get("loss") or [about.params.get("loss")]
        named = [each for each in self._facts["metric"].unique() if each != words.ERROR]
        if "metric" in about.swept:
            found = [f"The metrics were {words.listing(named)}."]
            if len(about.candidates) > 1:
                loss = words.listing(map(str, losses)) if losses[0] else "the model's default"
                found.append(f"The loss that selected was {loss}.")
            return found
        named = named or [str(each) for each in losses if each]
        if not named:
            return ["The loss was the model's own."]
        named = [each.removeprefix("difference in ") for each in named]
        return [f"{'The losses were' if len(named) > 1 else 'The loss was'} {words.listing(named)}."]

    def _schemes(self) -> list[str]:
        at = self._at[self._at["scheme"] != "final"]
        if at.empty:
            return ["Only the final model was fitted, on all n rows."]
        ratios = {scheme: self._ratios(at[at["scheme"] == scheme]) for scheme in levels(at["scheme"])}
        texts = []
        for scheme, own in ratios.items():
            entry = self._about.schemes.get(scheme) or {"scheme": scheme}
            is_labelled = scheme.partition("(")[0] != entry["scheme"] and scheme != entry.get("splitter")
            text = self._entry(entry, own)
            texts.append(f"{text}, shown as “{scheme}”" if is_labelled else text)
        settings = self._layout.settings
        found = [f"Estimates were made by {'; by '.join(texts)}."]
        if settings.shuffle:
            found.append("The rows were shuffled before they were split.")
        if settings.gap:
            found.append(f"A gap of {settings.gap} on each side of the test rows was left out of training.")
        return found

    def _ratios(self, at: pd.DataFrame) -> str:
        """Word one scheme's ratios, as K where it has folds."""
        if at["gamma"].isna().all():
            return ""
        loo = is_loo(at)
        is_always_loo = at["n"].nunique() > 1 and loo.groupby(at["n"]).any().all()
        rest = at[~loo] if is_always_loo else at
        folds = self._facts["folds"][at.index]
        is_by_folds = folds.notna().all() and (at["gamma"] <= 0.5).all()
        values = levels(folds[rest.index] if is_by_folds else rest["gamma"])
        texts = [_values("gamma", values)] if values else []
        if is_always_loo:
            texts.append("n" if is_by_folds else "1/n")
        return f"{'K' if is_by_folds else 'γ'} = {' and '.join(texts)}"

    def _entry(self, entry: Mapping[str, Any], ratios: str) -> str:
        """Word a scheme with its options."""
        name = entry["scheme"]
        options = {}
        if name in SCHEMES:
            parameters = inspect.signature(SCHEMES[name].make).parameters
            defaults = {key: each.default for key, each in parameters.items()}
            options = {key: entry.get(key, defaults.get(key)) for key in SCHEMES[name].options}
        if name == "permutation":
            options["permutations"] = self._about.permutations
        details = [
            _OPTIONS.get(key, f"{key} = {{}}").format(each, "" if each == 1 else "s")
            for key, each in options.items()
            if each
        ]
        text = self._citations.cite(*_SCHEMES.get(name, (name, ())))
        if ratios:
            text += f" at {ratios}"
        if entry.get("interval"):
            unknown = (f"the {words.interval(entry['interval']).label}", ())
            interval = self._citations.cite(*_INTERVALS.get(entry["interval"], unknown))
            details.append(f"{interval} at the level {self._about.level:g}")
        if entry.get("test"):
            details.append(
                f"{words.significance_test(entry['test']).meaning}, at the level {1 - self._about.level:.4g}"
            )
        return f"{text}, with {words.listing(details)}" if details else text

    def _truth(self) -> list[str]:
        about = self._about
        if about.model == "table":
            how = "was measured on rows of the table that were not drawn"
        elif "risk" in about.estimated:
            how = "was estimated on fresh rows from the same source"
        elif ":" in about.model:
            how = "was computed from the model's own definition"
        else:
            how = "was computed from the known distribution of the data"
        found = [f"A fit's true performance {how}."]
        if "best_risk" in about.estimated:
            found.append("The best possible value was itself estimated.")
        return found

    def _counts(self) -> list[str]:
        failed = self._facts["failed"]
        tried = self._facts["replications"] + failed
        count = " to ".join(f"{each:,}" for each in sorted({tried.min(), tried.max()}))
        found = [f"Each cell has {count} replications."]
        if failed.any():
            cells = f"{(failed > 0).sum()} of {len(failed)} cells"
            found.append(f"In {cells}, up to {failed.max():,} failed and were left out.")
        return found


def _values(key: str, values: Sequence[object]) -> str:
    texts = [labels.value(key, each) for each in values]
    if len(texts) > _MOST_LISTED and not is_labels(values):
        return f"{len(texts)} values from {texts[0]} to {texts[-1]}"
    return words.listing(texts)


def _candidates(entries: Sequence[object]) -> str:
    """Word candidates as a study gives them: names, estimators, or estimators with grids."""
    texts = []
    for entry in entries:
        if isinstance(entry, Mapping) and "estimator" in entry:
            grid = entry.get("grid", {})
            settings = [f"{key} = {' or '.join(map(label, values))}" for key, values in grid.items()]
            texts.append(
                f"{entry['estimator']} with {words.listing(settings)}" if grid else entry["estimator"]
            )
        else:
            texts.append(label(entry))
    return words.listing(texts)
