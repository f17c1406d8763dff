"""The sentences under a table: its flags, its missing values and its winners."""

import string
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from cvdist import words
from cvdist.statistics.places import Place
from cvdist.statistics.text import Section
from cvdist.statistics.verdict import LEARNER, METHOD_DIMENSIONS, Verdict

HEAVY_TAIL = (
    "A number in brackets cannot be trusted. A few extreme replications make up much of this average, so it "
    "has no standard error, and its expectation may be infinite."
)
FAILED = "Replications that failed are left out. `cvdist status` says why they did."
UNDEFINED = (
    "Replications in which the {metric} is undefined, or a fit failed, are left out. "
    "`cvdist status` gives the reasons."
)
MOSTLY_LOST = (
    "Most replications are left out, and the others say little of the whole. CSV and JSON have their values."
)
COMPARED = "Two cells are compared on the replications that both have."
SETS = (
    "Best, tied and near compare the ratios of one scheme. Tied is within two paired standard errors of the "
    "best. Near is at most 5% farther than the best from the best possible value."
)
_MOST_VERDICTS = 6
_MOST_TIED = 3


class Footnotes:
    """A table's footnotes. Those of single cells get letters, in the order in which they are met."""

    def __init__(self, for_paper: bool) -> None:
        self._for_paper = for_paper
        self._letters: dict[str, str] = {}
        self._general: list[str] = []

    def mark(self, sentences: Sequence[str]) -> str:
        """Give the letters that refer to some sentences."""
        for sentence in sentences:
            self._letters.setdefault(sentence, string.ascii_letters[len(self._letters)])
        return ",".join(sorted(self._letters[sentence] for sentence in sentences))

    def add(self, sentence: str) -> None:
        if sentence not in self._general:
            self._general.append(sentence)

    def with_remedy(self, text: str) -> str:
        """Keep a reason's remedy, which follows its first sentence, out of a table for a paper."""
        first, stop, _ = text.partition(". ")
        return first + stop.strip() if self._for_paper else text

    @property
    def sentences(self) -> list[str]:
        return [*(f"({letter}) {sentence}" for sentence, letter in self._letters.items()), *self._general]


def of_flags(flags: str, name: str) -> list[str]:
    """Write a sentence for each flag of a cell that bears on a statistic, and has no other sign."""
    shown_otherwise = (words.FLAGS["failed"], words.FLAGS["dominated"])
    return [f"{words.sentence(each)}." for each in words.flags(flags, name) if each not in shown_otherwise]


def explained(lack: str, reasons: Mapping[str, pd.Series]) -> list[str]:
    """Write a sentence for each reason that rows have, naming the statistics that it bears on."""
    statistics: dict[str, list[str]] = {}
    for name, of_rows in reasons.items():
        for reason in of_rows.dropna().unique():
            statistics.setdefault(reason, []).append(name)
    sentences = []
    for reason, names in statistics.items():
        is_affected = pd.concat([reasons[name] == reason for name in names], axis=1).any(axis=1)
        where = "" if is_affected.all() else f" in {is_affected.sum()} of {len(is_affected)} cells"
        sentences.append(f"There is {lack} of {', '.join(names)}{where}, because {reason}")
    return sentences


def verdicts(section: Section, places: Sequence[Place], name: str) -> list[str]:
    """Say which of the shown methods is best on each kind of data, if there is more to rank than ratios."""
    texts = pd.DataFrame({place.key: place.texts for place in places}, section.rows.index)
    varying = [place for place in places if len(set(place.texts)) > 1]
    methods = [place for place in varying if place.key in METHOD_DIMENSIONS]
    if section.rows["scheme"].nunique() == 1 and all(place.key in ("scheme", "gamma") for place in methods):
        return []
    found = list(_judged(section, texts, varying, methods, name))
    if any(verdict.grade == "unranked" for _, verdict in found):
        methods = [place for place in methods if place.key != LEARNER]
        found = list(_judged(section, texts, varying, methods, name))
    if len(found) > _MOST_VERDICTS:
        return []
    sentences = [(where, _worded(verdict, texts, methods)) for where, verdict in found]
    return [f"{where}: {text}" if where else words.sentence(text) for where, text in sentences if text]


def _judged(
    section: Section, texts: pd.DataFrame, varying: Sequence[Place], methods: Sequence[Place], name: str
) -> Iterator[tuple[str, Verdict]]:
    others = [place for place in varying if place not in methods]
    where = pd.Series([_name_of(row, texts, others) for row in texts.index], texts.index)
    for text, rows in where.groupby(where, sort=False):
        yield str(text), section.listing.verdict(name, rows.index)


def _worded(verdict: Verdict, texts: pd.DataFrame, methods: Sequence[Place]) -> str | None:
    if verdict.reason:
        return f"there is no winner, because {verdict.reason}"
    if verdict.best is None or verdict.grade == "alone":
        return None
    if verdict.grade == "same":
        return "all give the same values."
    best = f"“{_name_of(verdict.best, texts, methods)}”"
    if verdict.grade == "clear":
        return f"the best of all is {best}, by over two paired standard errors."
    tied = [f"“{_name_of(each.row, texts, methods)}”" for each in verdict.rivals if each.standing == "tied"]
    if len(tied) > _MOST_TIED + 1:
        tied = [*tied[:_MOST_TIED], f"{len(tied) - _MOST_TIED} more"]
    return f"the lead goes to {best}, but it cannot be told apart from {words.listing(tied)}."


def _name_of(row: int, texts: pd.DataFrame, places: Sequence[Place]) -> str:
    return ", ".join(place.named(str(texts.at[row, place.key])) for place in places)
