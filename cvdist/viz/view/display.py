"""All that a view shows: its drawing, answers, table and downloads, made from the one slice."""

import functools
import re
from dataclasses import replace

import pandas as pd

from cvdist import words
from cvdist.errors import InputError
from cvdist.statistics.export import to_csv
from cvdist.statistics.verdict import has_merit
from cvdist.viz import labels
from cvdist.viz.plots.cells import same
from cvdist.viz.plots.scenes.curves import FOLDS
from cvdist.viz.plots.scenes.lineup import Lineup, lineup
from cvdist.viz.plots.scenes.scene import Drawing
from cvdist.viz.plots.slices import Place, Slice, take
from cvdist.viz.view import answers, descriptions, levels, tables, trends, winners
from cvdist.viz.view.answers import Answer
from cvdist.viz.view.choices import Choices

_LACKING = {
    "tests": "it has no tests",
    "intervals": "it has no intervals",
    "selection": "it has no candidates to select among",
}


class Display:
    """`whole` is the plot, and `drawing` the part that is zoomed in on. Without one, `problem` says why."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.problem = ""
        self._request = choices.request()
        try:
            self.whole = choices.tab.draw(replace(self._request, versus=self.versus))
        except InputError as error:
            self.whole = Drawing()
            self.problem = words.sentence(str(error))
        zoom = choices.view.zoom
        scenes = [
            scene.zoomed(*zoom[str(panel)]) if str(panel) in zoom else scene
            for panel, scene in enumerate(self.whole.scenes)
        ]
        self.drawing = replace(self.whole, scenes=scenes)

    @functools.cached_property
    def lineup(self) -> Lineup | None:
        """The methods whose differences are shown, if this tab does that and can."""
        if self.choices.plot not in ("methods", "ranking"):
            return None
        try:
            return lineup(self._request)
        except InputError:
            return None

    @property
    def versus(self) -> str:
        """The chosen method if it is in this slice, and otherwise none, which stands for the best."""
        wanted = self.choices.view.versus
        return wanted if wanted and self.lineup and wanted in set(self.lineup.keys) else ""

    @functools.cached_property
    def _experiments(self) -> list[str]:
        """Those in the plot. Without a plot, the first one's answer says why."""
        shown = set(self.choices.summary.table["experiment"][self.whole.rows])
        return [name for name in self.choices.experiments if name in shown] or self.choices.experiments[:1]

    @property
    def _excess(self) -> bool:
        return self.choices.view.switches.get("excess", False)

    @property
    def _is_judged(self) -> bool:
        """Whether the statistic answers the question."""
        return self.choices.statistic not in self.choices.question.others

    @property
    def _is_about_optima(self) -> bool:
        """Whether whole curves along γ are ranked."""
        choices = self.choices
        is_ranked = choices.question.form == "winner" and self._is_judged and has_merit(choices.statistic)
        has_curves = "gamma" in choices.question.among and choices.subject.has_curves
        return is_ranked and has_curves and "gamma" not in self._whole_curves(choices.where)

    def _whole_curves(self, where: Place) -> Place:
        """Widen a slice at each curve's optimum to the whole curves, where the ratios are rivals."""
        if "gamma" in self.choices.subject.among and where.get("gamma") in (labels.BEST, labels.EVERY):
            return {key: each for key, each in where.items() if key != "gamma"}
        return where

    def _cells(self, experiments: list[str], where: Place) -> Slice:
        choices = self.choices
        swept = {key for name in experiments for key in choices.summary.experiments[name].swept}
        limits = {key: values for key, values in choices.limits.items() if key == "scheme" or key in swept}
        cells = take(
            choices.summary, choices.statistic, experiments, limits | where, ["gamma"], excess=self._excess
        )
        placed = choices.subject.placed(choices.laid_out)
        return cells.only(cells.at.index.to_series().isin(placed.index))

    def answers(self) -> dict[str, Answer]:
        """Answer the question for each experiment. The name is empty unless several are compared."""
        found = {}
        for name in self._experiments:
            try:
                answer = self._answer(name)
            except InputError as error:
                answer = Answer("plain", "Undecided", "There is no answer", [words.sentence(str(error))])
            found[name if len(self.choices.experiments) > 1 else ""] = answer
        return found

    def _answer(self, experiment: str) -> Answer:
        choices = self.choices
        question = choices.question
        point = self._whole_curves(choices.point_of(experiment))
        cells = self._cells([experiment], point)
        if question.form == "trend":
            return answers.trend(cells, choices.view.goal)
        keys = list(dict.fromkeys([*question.among, *cells.free("gamma")]))
        if question.form == "level" and self._is_judged:
            return levels.rejections(cells, keys) if question.key == "tests" else levels.coverage(cells, keys)
        if question.form != "winner":
            return answers.value(cells, keys)
        if not self._is_judged and has_merit(choices.statistic):
            return answers.unranked(cells, keys, "this statistic does not answer the question.")
        is_part = bool(point.keys() & set(question.among) or choices.limits.keys() & set(question.among))
        return winners.winner(question, cells, keys, is_part)

    def gaps(self) -> list[str]:
        """Say what the reader chose, and the plot does not show."""
        choices = self.choices
        found = []
        for name in choices.experiments if self.whole.scenes else ():
            if name not in self._experiments:
                reason = (
                    f"it has no cell at {labels.place(self._whole_curves(choices.where)) or 'this slice'}"
                )
                if name not in choices.subject.levels["experiment"]:
                    reason = _LACKING[choices.question.key]
                found.append(f"{name} is not in the plot: {reason}.")
        placed = set(choices.subject.placed(choices.laid_out)["scheme"])
        left_out = [words.scheme(each) for each in choices.subject.levels["scheme"] if each not in placed]
        if left_out:
            lack = "folds" if choices.laid_out.get("x") == FOLDS else "a ratio"
            found.append(f"Left out for want of {lack}: {words.listing(left_out)}.")
        if choices.view.versus and self.lineup and not self.versus:
            found.append(f"“{choices.view.versus}” is not in this slice, so differences are from the best.")
        for key, each in choices.at.items() if choices.plot == "tradeoff" else ():
            if not same(each, choices.view.at[key]):
                asked = f"{words.dimension(key)} = {choices.view.at[key]}"
                found.append(
                    f"At {asked} nothing is over-selected, so this tab shows {labels.place({key: each})}."
                )
        return found

    def caption(self) -> str:
        if self.problem:
            return self.problem
        notes = self.drawing.caption()
        axes = [axis.label for scene in self.whole.scenes for axis in (scene.x, scene.y)]
        if any("γ" in label for label in axes):
            notes.append(descriptions.GAMMA)
        return " ".join(notes)

    def trends(self) -> list[str]:
        """Say how the best γ moves."""
        choices = self.choices
        if not self._is_about_optima or choices.tab.has_rows or not self.whole.scenes:
            return []
        found = []
        for name in self._experiments:
            point = self._whole_curves(choices.point_of(name))
            for text in trends.trends(choices.summary, choices.statistic, name, point):
                found.append(f"{name}: {text}" if len(choices.experiments) > 1 else text)
        return found

    def table(self) -> pd.DataFrame:
        choices = self.choices
        if self.whole.table is not None:
            return self.whole.table
        if not self.whole.scenes:
            return pd.DataFrame()
        if self._is_about_optima:
            return tables.optimum_table(self._cells(choices.experiments, self._whole_curves(choices.where)))
        return tables.cell_table(self._cells(choices.experiments, choices.where))

    def footnote(self) -> str:
        """Explain the table, and how sure a winner is."""
        notes = [tables.ERRORS]
        if self.choices.plot == "boxes":
            notes.append(tables.MEANS)
        if self._is_about_optima and self.whole.table is None:
            notes.append(tables.SETS)
        if self.choices.question.form == "winner" and self._is_judged:
            notes.append(winners.HOW_SURE)
        return " ".join(notes)

    def csv(self) -> str:
        """Write the summary's rows that are in sight, and after its columns whatever else the plot shows."""
        table = self.choices.summary.table.loc[self.drawing.rows]
        columns = {f"{name}_" if name in table else name: each for name, each in self.drawing.columns.items()}
        return to_csv(table.assign(**columns))

    def file_name(self, kind: str) -> str:
        choices = self.choices
        parts = [*choices.experiments, choices.plot, choices.statistic]
        if self._excess:
            parts.append("excess")
        if self.versus:
            parts.append(f"versus={self.versus}")
        parts += [f"{key}={labels.value('', each)}" for key, each in choices.where.items()]
        return re.sub(r"[^\w.=-]+", "_", "-".join(parts))[:120] + f".{kind}"
