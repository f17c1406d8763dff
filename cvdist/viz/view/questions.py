"""The questions that an experiment can answer. Each has its rivals, its statistics and its plots."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from cvdist.statistics.summary import Summary
from cvdist.viz.plots.cells import UNITS, coordinates, facts, has_curves, kept_with_summary

SCHEME = ("scheme", "gamma")

_PAPERS_MODELS = ("location", "ar", "henon")  # whose curves open on the paper's own measure, `mse`
_ACCURACY = ("rmse", "bias", "sd", "correlation", "mse_refit", "mse", "mse_variance", "mse_bias")
_TRUTHS = ("risk_refit", "risk")
_CHANCES = ("p_correct", "p_not_over")
_FEW_RATIOS = 3  # up to here, a study that also has schemes without a ratio opens on its rows
_MEDIAN = "median(risk_refit)"


@dataclass(frozen=True)
class Question:
    """A question, as one experiment can answer it."""

    key: str
    title: str
    form: Literal["winner", "level", "trend", "value"]  # of its answer
    among: tuple[str, ...]  # the dimensions that it is about. Its answer holds all others fixed.
    judges: Sequence[str]  # the statistics that answer it, with the default first
    plots: Sequence[str]  # with the default first
    others: Sequence[str] = ()  # statistics that can be looked at, but do not answer it
    claim: str = ""  # what is said of a winner, such as "selects best"

    @property
    def statistics(self) -> list[str]:
        return [*self.judges, *self.others]


@kept_with_summary
def questions_of(summary: Summary, experiment: str) -> list[Question]:
    """List the questions that an experiment can answer, with the one that fits it best first."""
    design = _Design(summary, experiment)
    tested = design.share_with("test")
    with_interval = design.share_with("interval")
    has_learners = design.varies("candidates") and not design.compares
    offers = [  # each with whether it can be asked
        (design.tests(), tested > 0),
        (design.learner(), has_learners),
        (design.performance(), design.compares and not with_interval),
        (design.intervals(), with_interval > 0.5),
        (design.selection(), design.selects and not design.is_nested),
        (design.estimation(), design.has_estimates and design.varies(*SCHEME)),
        (design.selection(), design.selects and design.is_nested),
        (design.intervals(), with_interval > 0),
        (design.performance(), design.compares or (design.varies(*UNITS) and not has_learners)),
        (design.size(), design.varies("n")),
        (design.estimation(), design.has_estimates),
        (design.performance(), not design.has_estimates and not has_learners),
    ]
    found: dict[str, Question] = {}
    for question, can_be_asked in offers:
        if can_be_asked:
            found.setdefault(question.key, design.with_values(question))
    return list(found.values())


def cells_of(question: Question, summary: Summary, experiments: Sequence[str]) -> pd.DataFrame:
    """Give the coordinates of those experiments' cells to which a question applies."""
    at = coordinates(summary)
    at = at[at["experiment"].isin(experiments)]
    if question.key in ("intervals", "tests"):
        return at[facts(summary)[question.key.removesuffix("s")][at.index] != ""]
    if question.key == "selection":
        return at[_candidate_counts(summary, at) > 1]
    return at


def _candidate_counts(summary: Summary, at: pd.DataFrame) -> pd.Series:
    learners = at.reindex(columns=["experiment", "candidates"]).to_numpy()
    return pd.Series(
        [len(summary.experiments[name].candidates_of(each)) for name, each in learners], at.index
    )


class _Design:
    """What an experiment varies and measures."""

    def __init__(self, summary: Summary, experiment: str) -> None:
        self._summary = summary
        self._about = summary.experiments[experiment]
        at = coordinates(summary)
        self._at = at[at["experiment"] == experiment]
        self._facts = facts(summary).loc[self._at.index]
        self.compares = self._about.compare
        self.is_nested = "inner_gamma" in self._about.swept
        self.has_estimates = bool((self._at["scheme"] != "final").any())

    def varies(self, *keys: str) -> bool:
        if "gamma" in keys and self._has_curves:
            return True
        return any(self._at[key].nunique() > 1 for key in keys if key != "gamma" and key in self._at)

    def share_with(self, option: str) -> float:
        return float((self._facts[option] != "").mean())

    @functools.cached_property
    def _has_curves(self) -> bool:
        return has_curves(self._at)

    @functools.cached_property
    def _has_candidates(self) -> bool:
        return len(self._about.candidates) > 1

    @property
    def _selectors(self) -> tuple[str, ...]:
        return ("inner_gamma", "select") if self.is_nested else (*SCHEME, "select")

    @property
    def selects(self) -> bool:
        """Whether there are candidates, and several ways to select among them."""
        return self._has_candidates and self.varies(*self._selectors)

    @property
    def _chances(self) -> list[str]:
        """The chance of selecting each candidate."""
        count = len(self._about.candidates) if self._has_candidates else 0
        return [f"p_selected_{index}" for index in range(count)]

    @property
    def _is_kept(self) -> bool:
        return self._about.keep != "summary"

    @property
    def _of_final_model(self) -> list[str]:
        return [*_TRUTHS, *([_MEDIAN] if self._is_kept else []), *self._about.records]

    def _plots(self, *names: str) -> list[str]:
        """Keep those of some plots that have something to show."""
        sweeps = self.varies("n", *self._about.swept)
        can_show = {
            "curves": sweeps or self.varies(*SCHEME),
            "optima": self._has_curves and sweeps,
            "map": self._has_curves and sweeps,
            "terms": self._has_curves and self._has_values("mse"),
            "selection": self._has_curves,
            "tradeoff": self._has_curves and (self._summary.table["p_not_over"][self._at.index] < 1).any(),
            "metrics": self.varies(*UNITS),
            "boxes": self._is_kept,
        }
        found = [name for name in names if can_show.get(name, True)]
        mixes_kinds = self._at["gamma"].isna().any() and self._at["gamma"].nunique() <= _FEW_RATIOS
        if names[0] == "curves" and (mixes_kinds or not self._has_curves):
            return sorted(found, key=lambda name: name not in ("methods", "ranking"))
        return found

    def estimation(self) -> Question:
        judges = list(_ACCURACY)
        if self._has_curves and self._about.model in _PAPERS_MODELS and not self._has_candidates:
            judges.sort(key=lambda name: name != "mse")
        subject = "performance" if self._about.metrics else "error"
        if self.compares:
            subject = "difference"
        title = f"How well is the {subject} estimated?"
        if self.varies(*SCHEME):
            title = f"Which scheme estimates the {subject} best?"
        plots = self._plots("curves", "methods", "optima", "map", "terms", "boxes")
        others = ["estimate", *_TRUTHS, "mse_cross", *self._about.records]
        return Question(
            "estimation", title, "winner", SCHEME, judges, plots, others, "gives the best estimate"
        )

    def selection(self) -> Question:
        along_gamma = () if self.is_nested else ("optima", "map", "selection", "tradeoff")
        return Question(
            key="selection",
            title="Which scheme selects best?",
            form="winner",
            among=self._selectors,
            judges=list(dict.fromkeys([*_TRUTHS, *_CHANCES, *self._of_final_model])),
            plots=self._plots("curves", "ranking", *along_gamma, "metrics", "boxes"),
            others=[*self._chances, "estimate"],
            claim="selects best",
        )

    def learner(self) -> Question:
        plots = self._plots("metrics", "ranking", "curves", "boxes")
        title = "Which learner is best?"
        return Question(
            "learner", title, "winner", ("candidates",), self._of_final_model, plots, claim="is best"
        )

    def intervals(self) -> Question:
        judges = ["coverage", "coverage_risk"]
        others = ["width", "miss_above", "miss_below"]
        plots = self._plots("coverage", "curves")
        return Question("intervals", "Do the error bars hold?", "level", SCHEME, judges, plots, others)

    def tests(self) -> Question:
        title = "Do the tests keep their level, and what is their power?"
        plots = self._plots("rejections", "curves")
        return Question("tests", title, "level", SCHEME, ["rejects"], plots, ["rejects_wrong", "risk"])

    def performance(self) -> Question:
        has_x = self._has_candidates or any(
            self.varies(key) for key in ("n", *self._about.swept) if key not in UNITS
        )
        plots = ["metrics", *self._plots("boxes", *(["curves"] if has_x else []))]
        title = "How much do the learners differ?" if self.compares else "How good is the final model?"
        return Question("performance", title, "value", SCHEME, self._of_final_model, plots)

    def size(self) -> Question:
        chances = [*_CHANCES, *self._chances] if self._has_candidates else []
        judges = [*self._of_final_model, *_ACCURACY, "estimate", *chances, "coverage", "width"]
        if self.share_with("test"):
            judges.insert(0, "rejects")
        elif self.has_estimates and not self._has_candidates and not self.varies("candidates", *UNITS):
            judges.sort(key=lambda name: name != "rmse")
        return Question("size", "How does it change with n?", "trend", ("n",), judges, ["curves"])

    def _has_values(self, statistic: str) -> bool:
        """Tell whether a statistic has values, or may get some once a replication has finished."""
        if statistic == _MEDIAN:
            return True
        if statistic in ("mse", "mse_bias", "mse_cross") and self._facts["best_risk"].isna().all():
            return False
        if not self._facts["replications"].any():
            return self.has_estimates or statistic == "risk_refit"
        return bool(self._summary.table[self._summary.column(statistic)][self._at.index].notna().any())

    def with_values(self, question: Question) -> Question:
        """Keep the statistics that the experiment has, or else the first, whose plot will say why not."""
        judges = list(filter(self._has_values, question.judges)) or question.judges[:1]
        return replace(question, judges=judges, others=list(filter(self._has_values, question.others)))
