"""What a view is about, before its dimensions are laid out or sliced."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cvdist.statistics.summary import Summary
from cvdist.viz.plots.cells import dimensions_of, facts, has_curves, ignores_scheme, levels
from cvdist.viz.plots.scenes.curves import FOLDS
from cvdist.viz.view.questions import SCHEME, Question
from cvdist.viz.view.tabs import TABS, Tab


@dataclass(frozen=True)
class Subject:
    """A question about some experiments, with a plot and a statistic."""

    summary: Summary
    experiments: list[str]
    question: Question
    plot: str
    statistic: str
    at: pd.DataFrame  # the coordinates of the cells to which the question applies

    @property
    def tab(self) -> Tab:
        return TABS[self.plot]

    @functools.cached_property
    def levels(self) -> dict[str, list[Any]]:
        """Each dimension's values."""
        return {key: levels(self.at[key]) for key in dimensions_of(self.summary, self.experiments)}

    @functools.cached_property
    def has_curves(self) -> bool:
        return has_curves(self.at)

    @functools.cached_property
    def varying(self) -> list[str]:
        """The dimensions with several values. γ is one only if some scheme has several."""
        found = [key for key, values in self.levels.items() if len(values) > 1]
        return [key for key in found if key != "gamma" or self.has_curves]

    @functools.cached_property
    def idle(self) -> tuple[str, ...]:
        """The dimensions that have no effect on the statistic, so that any one value stands for all."""
        is_asked_about = "scheme" in self.question.among
        if self.question.form == "value":  # only Metrics has each scheme's estimate beside the true value
            is_asked_about = self.plot == "metrics"
        if ignores_scheme(self.summary, self.statistic, self.experiments) and not is_asked_about:
            return SCHEME
        return ()

    @property
    def among(self) -> tuple[str, ...]:
        """The dimensions that the question is about, but for the idle ones."""
        return tuple(key for key in self.question.among if key not in self.idle)

    def shown(self, laid_out: Mapping[str, str]) -> set[str]:
        """Give the dimensions of which the plot has every value."""
        shown = {"gamma" if key == FOLDS else key for key in laid_out.values()} | set(self.tab.spans)
        if self.tab.has_rows and laid_out["y"] in self.among:
            shown |= set(self.among) - {"gamma"}  # all rivals have rows, but their ratios can be too many
        return shown - set(self.idle)

    def placed(self, laid_out: Mapping[str, str]) -> pd.DataFrame:
        """Give the cells that have a place in the plot."""
        if self.plot == "optima" or (self.plot == "map" and "gamma" in laid_out.values()):
            return self.at[self.at["gamma"].notna()]
        if laid_out.get("x") == FOLDS:
            return self.at[self.has_folds | self.at["gamma"].isna()]
        return self.at

    @functools.cached_property
    def has_folds(self) -> pd.Series:
        """Whether each cell has a place along K."""
        return facts(self.summary)["folds"][self.at.index].notna() & (self.at["gamma"] <= 0.5)

    def reach(self, key: str) -> pd.Series:
        """Count the experiments that have each value of a dimension."""
        return self.at[[key, "experiment"]].drop_duplicates()[key].value_counts()
