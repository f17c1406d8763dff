"""What is asked of a plot."""

from dataclasses import dataclass
from typing import Any

from cvdist.errors import InputError
from cvdist.statistics.summary import Summary
from cvdist.viz import words
from cvdist.viz.plots.slices import Names, Slice, Where, listed, take

MOST_CELLS = 50_000


@dataclass(frozen=True)
class PlotRequest:
    """`cvdist.plots` explains the fields."""

    summary: Summary
    statistic: str
    experiment: Names = None
    where: Where = None
    x: str = "gamma"
    y: str = "gamma"
    by: Names = None
    facet: Names = None
    errors: str = "band"
    excess: bool = False
    relative: bool = False
    logx: bool = False
    logy: bool = False  # for a map, of the colours
    versus: Any = None

    def cells(self, *axes: str, statistic: str | None = None) -> Slice:
        shown = [*axes, *listed(self.by), *listed(self.facet)]
        cells = take(
            self.summary,
            statistic or self.statistic,
            self.experiment,
            self.where,
            shown,
            along_gamma="gamma" in axes,
            excess=self.excess,
        )
        if cells.at.empty:
            reason = (
                "no curve has an optimum" if cells.ratio == words.BEST else "no cell has all of those values"
            )
            raise InputError(f"there is nothing to plot: {reason}. Choose another slice.")
        if cells.rows["value"].isna().all() and cells.rows["replications"].any():
            for reason in filter(None, cells.rows["why_empty"]):
                raise InputError(f"there is no {cells.statistic} to plot, because {reason}")
            raise InputError(f"there is nothing to plot: {words.why_empty(cells.statistic)}")
        if len(cells.at) > MOST_CELLS:
            raise InputError(
                f"that is {len(cells.at):,} cells, and a plot holds {MOST_CELLS:,}. Choose a smaller slice."
            )
        return cells

    def roles(self, cells: Slice, *axes: str) -> tuple[list[str], list[str]]:
        """The dimensions of colour and of panels. Those with several values and no role yet get one."""
        by, facet = listed(self.by), listed(self.facet)
        free = cells.free(*axes, *by, *facet)
        if not by and free:
            by, free = (free, []) if facet else (free[-1:], free[:-1])
        return by, facet + free
