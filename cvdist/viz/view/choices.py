"""A view made valid for one summary, with what else could be chosen."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cvdist import words
from cvdist.errors import InputError
from cvdist.statistics.distributions import distribution_of
from cvdist.statistics.summary import Summary
from cvdist.viz import labels
from cvdist.viz.plots.cells import UNITS, coordinates, facts, is_labels, levels, meant, record
from cvdist.viz.plots.request import PlotRequest
from cvdist.viz.plots.slices import Place
from cvdist.viz.view import layout, slicing
from cvdist.viz.view.questions import Question, cells_of, questions_of
from cvdist.viz.view.subject import Subject
from cvdist.viz.view.tabs import TABS
from cvdist.viz.view.view import NONE, View


class Choices:
    """What a page shows. Its `view` also keeps choices that this tab has no use for, for the next tab."""

    def __init__(self, summary: Summary, wanted: View) -> None:
        self.summary = summary
        self.wanted = wanted
        experiment = _one_of(wanted.experiment, list(summary.experiments))
        others = [name for name in wanted.others if name in summary.experiments and name != experiment]
        self.experiments = list(dict.fromkeys([experiment, *others]))
        self.about = summary.experiments[experiment]
        self.questions = questions_of(summary, experiment)
        self.question = _question(self.questions, wanted)
        self.plot = _one_of(wanted.plot, self.question.plots)
        self.tab = TABS[self.plot]
        statistic = _one_of(wanted.statistic, self._offered)
        self.statistic = _one_of(statistic, self.statistics)  # the one that this tab shows

        at = cells_of(self.question, summary, self.experiments)
        self.subject = Subject(summary, self.experiments, self.question, self.plot, self.statistic, at)
        self.roles, self.laid_out = layout.roles(self.subject, wanted.roles)
        known = {key: self.known(key, text) for key, text in wanted.at.items()}
        known = {key: each for key, each in known.items() if each is not None}
        self.slices, self.at = slicing.slices(self.subject, self.laid_out, known)
        self.row = _row(summary, wanted.cell)
        self.view = View(
            experiment=experiment,
            others=tuple(self.experiments[1:]),
            question=self.question.key,
            statistic=statistic,
            plot=self.plot,
            roles=self.laid_out,
            switches=layout.switches(self.subject, self.laid_out, wanted.switches),
            at={key: str(each) for key, each in (self.at | known).items()},
            cell={} if self.row is None else wanted.cell,
            versus=wanted.versus,
            goal=wanted.goal,
            zoom=wanted.zoom,
        )

    @functools.cached_property
    def _offered(self) -> list[str]:
        """The question's statistics, and any median, quantile or share that the address asks for."""
        wanted = self.wanted.statistic
        try:
            is_own = bool(distribution_of(wanted) and self.summary.column(wanted))
        except InputError:
            is_own = False
        return list(dict.fromkeys([*self.question.statistics, *([wanted] if is_own else [])]))

    @property
    def statistics(self) -> list[str]:
        """The statistics that this tab can show."""
        if self.plot == "boxes":
            outputs = ("estimate", "risk_refit", "risk", *self.about.records)
            own = [name for name in outputs if name in self._offered]
        elif self.plot in ("optima", "selection"):
            own = [name for name in self._offered if name not in self.question.others]
        else:
            own = list(self.tab.statistics)
        return own or self._offered

    def known(self, key: str, text: str) -> Any:
        """Find the coordinate that an address names, or None."""
        special = [labels.BEST, labels.EVERY, labels.LOO] if key == "gamma" else []
        at = coordinates(self.summary)
        present = levels(at[key][at["experiment"].isin(self.experiments)]) if key in at else []
        return next(iter(meant([*special, *present], text)), None)

    @property
    def where(self) -> Place:
        """The slice that is plotted."""
        return {key: each for key, each in self.at.items() if key not in self.subject.shown(self.laid_out)}

    def point_of(self, experiment: str) -> Place:
        """Give the coordinates of which an experiment's answer speaks. They are among those plotted."""
        own = self.subject.at[self.subject.at["experiment"] == experiment]
        where = self.where
        point = {}
        for key in sorted(self.at, key=lambda key: key not in where):
            found = levels(own[key])
            point[key] = self.at[key]
            if key not in where and found and point[key] not in found:
                point[key] = _nearest(found, point[key])
            if key != "gamma":
                own = own[own[key].isna() | (own[key] == point[key])]
        dimensions = ["scheme", "n", "gamma", *self.summary.experiments[experiment].swept]
        return {key: point[key] for key in self.at if key in dimensions}

    @functools.cached_property
    def row_at_point(self) -> int:
        """A row of the summary with the metric and the learner of which the first answer speaks."""
        at = self.subject.at[self.subject.at["experiment"] == self.experiments[0]]
        for key in (*UNITS, "candidates"):
            if key in self.at and (at[key] == self.at[key]).any():
                at = at[at[key] == self.at[key]]
        return int(at.index[0])

    def wording(self, statistic: str) -> words.Wording:
        """Word a statistic for that metric and learner."""
        metric = facts(self.summary)["metric"][self.row_at_point]
        learner = record(self.subject.at, self.row_at_point).get("candidates")
        return words.statistic(statistic, metric, self.about.candidates_of(learner))

    @property
    def limits(self) -> dict[str, list[Any]]:
        """The schemes and learners that have a place in the plot, where some have none."""
        everything = coordinates(self.summary)
        everything = everything[everything["experiment"].isin(self.experiments)]
        placed = self.subject.placed(self.laid_out)
        keys = [key for key in ("scheme", "candidates") if key in self.subject.levels]
        return {key: levels(placed[key]) for key in keys if placed[key].nunique() < everything[key].nunique()}

    def request(self) -> PlotRequest:
        options: dict[str, Any] = {role: key for role, key in self.laid_out.items() if key != NONE}
        options |= self.view.switches
        where = {"gamma": labels.EVERY} | self.limits | self.where
        goal = self.view.goal if self.question.form == "trend" else None
        if goal is not None:  # it is of one metric
            where |= {key: each for key, each in self.at.items() if key in UNITS}
        return PlotRequest(self.summary, self.statistic, self.experiments, where, goal=goal, **options)


def _one_of(wanted: str | None, options: Sequence[str]) -> str:
    return wanted if wanted is not None and wanted in options else options[0]


def _question(questions: Sequence[Question], wanted: View) -> Question:
    """Choose the question that the address names, or else the first with its plot and its statistic."""

    def fit(question: Question) -> tuple[bool, ...]:
        return (
            question.key == wanted.question,
            wanted.plot in question.plots,
            wanted.statistic in question.judges and question.form != "trend",
            wanted.statistic in question.statistics,
        )

    return max(questions, key=fit)


def _nearest(values: Sequence[Any], wanted: Any) -> Any:
    if is_labels(values):
        return values[0]
    return wanted if isinstance(wanted, str) else min(values, key=lambda value: abs(value - wanted))


def _row(summary: Summary, texts: Mapping[str, str]) -> int | None:
    """Find the summary's row of the cell that an address names."""
    table: pd.DataFrame = summary.table
    if not {"experiment", "scheme", "n", "gamma"} <= texts.keys() <= set(table):
        return None
    for key, text in texts.items():
        table = table[table[key].isin(meant(levels(table[key]), text))]
    return int(table.index[0]) if len(table) == 1 else None
