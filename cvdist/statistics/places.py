"""The columns that say, in words, which cell a row of a table is."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cvdist import words
from cvdist.simulation.recipe import METRIC
from cvdist.statistics.text import Section, has_only_truths
from cvdist.statistics.versus import printed


class Place(NamedTuple):
    """One dimension of some rows."""

    key: str
    texts: list[str]

    @property
    def heading(self) -> str:
        return words.dimension(self.key)

    def named(self, text: str) -> str:
        """Word one of its values to stand alone, such as "n = 200"."""
        if self.key in ("scheme", "gamma", "folds", "candidates", METRIC):
            return text
        return f"{self.heading} = {text}"


def places_of(section: Section) -> list[Place]:
    """Word each row's n, swept values and scheme. The ratio is part of the scheme unless it goes across."""
    rows = section.rows
    about = section.about
    places = [Place(key, printed(rows[key].tolist())) for key in ("n", *about.swept)]
    if about.metrics:
        labels = _metric_labels(section)
        places = [place for place in places if place.key != METRIC]
        places += [Place(METRIC, [labels[each] for each in rows[METRIC]])] if section.across == METRIC else []
    if section.across in ("gamma", "folds"):
        schemes = Place(
            "scheme", _told_apart([words.scheme(each) for each in rows["scheme"]], rows["scheme"])
        )
        return [*places, schemes, Place(section.across, _ratios(rows, section.across))]
    if has_only_truths(about) and section.across != "scheme":
        return places
    return [*places, Place("scheme", _methods(section))]


def is_rounded(rows: pd.DataFrame) -> bool:
    """Tell whether some hold-out's ratio is not a whole number of rows."""
    own = rows[rows["folds"].isna() & rows["gamma_effective"].notna()]
    return not np.allclose(own["gamma"], own["gamma_effective"], rtol=1e-9, atol=0)


def _metric_labels(section: Section) -> dict[str, str]:
    """Give each metric its words, or its label where another has the same words."""
    metrics = section.about.metrics
    every = [metric.words for metric in metrics.values()]
    return {
        label: words.sentence(metric.words) if every.count(metric.words) == 1 else label
        for label, metric in metrics.items()
    }


def _methods(section: Section) -> list[str]:
    """Word each row's scheme with its ratio. A label of the study's own stands alone if it has one ratio."""
    rows = section.rows.assign(ratios=section.facts["ratios"], ratio=_ratios(section.rows, "gamma"))
    methods = []
    for row in rows[["scheme", "n", "gamma_effective", "folds", "ratios", "ratio"]].to_dict("records"):
        name = words.scheme(row["scheme"])
        if pd.isna(row["gamma_effective"]) or (name == row["scheme"] and row["ratios"] == 1):
            methods.append(name)
        elif pd.isna(row["folds"]):
            methods.append(f"{name}, {row['ratio']}")
        else:
            methods.append(words.method(row["scheme"], row["n"], row["gamma_effective"], row["folds"]))
    return _told_apart(methods, rows["scheme"])


def _told_apart(texts: list[str], labels: pd.Series) -> list[str]:
    """Add the label wherever two schemes have come to the same words."""
    is_shared = labels.groupby(np.array(texts)).transform("nunique") > 1
    rows = zip(texts, labels, is_shared, strict=True)
    return [f"{text} “{label}”" if shared else text for text, label, shared in rows]


def _ratios(rows: pd.DataFrame, key: str) -> list[str]:
    """Word each row's ratio as the study gives it, or for the key "folds" its folds where it has any."""
    ratios = []
    cells = rows[["n", "gamma_effective", "folds"]].itertuples(index=False)
    for (n, effective, folds), gamma in zip(cells, printed(rows["gamma"].tolist()), strict=True):
        if pd.isna(effective):
            ratios.append("No ratio")
        elif key == "folds" and not pd.isna(folds):
            ratios.append(words.method("kfold", n, effective, folds))
        else:
            ratios.append(f"γ = {gamma}")
    return ratios
