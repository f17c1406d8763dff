"""All that a view shows: panels, caption, verdicts, table and downloads, made from the one slice."""

import functools
import re
from typing import Any

import pandas as pd

from cvdist.errors import InputError
from cvdist.statistics.export import to_csv
from cvdist.viz import words
from cvdist.viz.plots.rows import levels, same
from cvdist.viz.plots.scenes.scene import Scene
from cvdist.viz.view import findings, trends
from cvdist.viz.view.choices import Choices


class Display:
    def __init__(self, choices: Choices) -> None:
        self.choices, self.whole, self.problem = choices, list[Scene](), ""
        try:
            self.whole = choices.scenes()
        except InputError as error:
            self.problem = words.sentence(str(error))
        zoom = choices.view.zoom
        self.scenes = [
            scene.zoomed(*zoom[str(panel)]) if str(panel) in zoom else scene
            for panel, scene in enumerate(self.whole)
        ]

    @functools.cached_property
    def _plotted(self) -> pd.DataFrame:
        return self.choices.summary.table.loc[sorted({row for scene in self.whole for row in scene.rows})]

    @property
    def _experiments(self) -> list[str]:
        """Those in the plot. Without a plot, the first one's verdict says why."""
        shown = set(self._plotted["experiment"])
        return [name for name in self.choices.experiments if name in shown] or self.choices.experiments[:1]

    @property
    def _slice(self) -> dict[str, Any]:
        """As plotted, but with the whole of each curve whose optimum is."""
        return {
            key: each
            for key, each in self.choices.where.items()
            if key != "gamma" or each not in (words.BEST, words.EVERY)
        }

    def _slice_of(self, experiment: str) -> dict[str, Any]:
        pinned = {key: each for key, each in self._slice.items() if key in ("scheme", "gamma")}
        return self.choices.point_of(experiment) | pinned

    def _placed(self, experiments: list[str]) -> dict[str, list[str]]:
        """The schemes that have a place in the plot, if some have none."""
        at = self.choices.table[self.choices.table["experiment"].isin(experiments)]
        if not self.choices.needs_ratio or "scheme" in self._slice or at["gamma"].notna().all():
            return {}
        return {"scheme": levels(at["scheme"][at["gamma"].notna()])}

    @property
    def _excess(self) -> bool:
        return self.choices.view.switches.get("excess", False)

    def gaps(self) -> list[str]:
        """What the reader chose, and the plot does not show."""
        choices, where = self.choices, words.place(self._slice) or "this slice"
        absent = [name for name in choices.experiments if name not in self._experiments]
        found = [f"{name} is not in the plot: it has no cell at {where}." for name in absent if self.whole]
        if placed := self._placed(choices.experiments):
            left = (words.value("scheme", s) for s in choices.levels["scheme"] if s not in placed["scheme"])
            found.append(f"Left out for want of a ratio: {words.listing(left)}. See Curves or Methods.")
        if choices.plot == "methods" and choices.lineup and choices.versus != choices.view.versus:
            found.append(f"“{choices.view.versus}” is not in this slice, so differences are from the best.")
        for key, each in choices.at.items() if choices.plot == "tradeoff" else ():
            if not same(each, choices.view.at[key]):
                asked, shown = f"{words.symbol(key)} = {choices.view.at[key]}", words.place({key: each})
                found.append(f"At {asked} nothing is over-selected, so this tab shows {shown}.")
        return found

    def caption(self) -> str:
        remarks = dict.fromkeys(text for scene in self.scenes for text in scene.remarks())
        return self.problem or " ".join([self.choices.tab.caption, *remarks])

    def verdicts(self) -> dict[str, findings.Verdict]:
        """By experiment. The name is empty unless several are compared."""
        choices, found = self.choices, {}
        if choices.tab.comparison:
            return {"": choices.tab.comparison.verdict(choices.lineup)} if choices.lineup else {}
        for name in self._experiments:
            try:
                verdict = findings.answer(
                    choices.summary,
                    choices.statistic,
                    name,
                    self._slice_of(name) | self._placed([name]),
                    self._excess,
                )
            except InputError as error:
                verdict = findings.Verdict("undecided", "No best split", [words.sentence(str(error))])
            found[name if len(choices.experiments) > 1 else ""] = verdict
        return found

    def trends(self) -> list[str]:
        choices = self.choices
        if choices.tab.comparison or "gamma" in self._slice or not self.whole:
            return []
        return [
            f"{name}: {text}" if len(choices.experiments) > 1 else text
            for name in self._experiments
            for text in trends.trends(choices.summary, choices.statistic, name, self._slice_of(name))
        ]

    def table(self) -> pd.DataFrame:
        choices = self.choices
        if not self.whole:
            return pd.DataFrame()
        if choices.tab.comparison and choices.lineup:
            return choices.tab.comparison.table(choices.lineup, choices.versus)
        subject = (choices.summary, choices.statistic, choices.experiments)
        return findings.optimum_table(*subject, self._slice | self._placed(choices.experiments), self._excess)

    def csv(self) -> str:
        """The summary's rows that are in sight, and after its columns whatever else the plot shows."""
        rows = sorted({row for scene in self.scenes for row in scene.rows})
        table = self.choices.summary.table.loc[rows]
        columns = {name: values for scene in self.scenes for name, values in scene.columns.items()}
        return to_csv(table.assign(**{name + "_" * (name in table): each for name, each in columns.items()}))

    def file_name(self, kind: str) -> str:
        choices = self.choices
        parts = [*choices.experiments, choices.plot, choices.statistic, *["excess"] * self._excess]
        parts += [f"versus={choices.versus}"] * bool(choices.versus and choices.plot == "methods")
        parts += [f"{key}={words.value('', each)}" for key, each in choices.where.items()]
        return re.sub(r"[^\w.=-]+", "_", "-".join(parts))[:120] + f".{kind}"
