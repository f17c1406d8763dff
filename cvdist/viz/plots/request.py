"""What is asked of a plot."""

from dataclasses import dataclass
from typing import NamedTuple

from cvdist.errors import InputError
from cvdist.statistics import definitions
from cvdist.statistics.summary import Summary
from cvdist.viz import labels
from cvdist.viz.plots.cells import UNITS
from cvdist.viz.plots.slices import Names, Slice, Where, listed, take

MOST_CELLS = 50_000


class Roles(NamedTuple):
    """The dimensions that get a colour, and a panel, for each value."""

    by: list[str]
    facet: list[str]


@dataclass(frozen=True)
class PlotRequest:
    """The arguments of a plot. `cvdist.plots` explains them."""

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
    versus: object = None
    goal: float | None = None

    def cells(self, *axes: str, statistic: str | None = None) -> Slice:
        """Take the cells of a plot with those dimensions on its axes, or say why there is none to draw."""
        cells = take(
            self.summary,
            statistic or self.statistic,
            self.experiment,
            self.where,
            [*axes, *listed(self.by), *listed(self.facet)],
            along_gamma="gamma" in axes,
            excess=self.excess,
        )
        if cells.at.empty:
            is_best = cells.ratio == labels.BEST
            reason = "no curve has an optimum" if is_best else "no cell has all of those values"
            raise InputError(f"there is nothing to plot: {reason}. Choose another slice.")
        if cells.rows["value"].isna().all() and cells.rows["replications"].any():
            for reason in filter(None, cells.rows["why_empty"]):
                raise InputError(f"there is no {cells.statistic} to plot, because {reason}")
            raise InputError(f"there is nothing to plot: {definitions.why_empty(cells.statistic)}")
        if len(cells.at) > MOST_CELLS:
            raise InputError(
                f"that is {len(cells.at):,} cells, and a plot holds {MOST_CELLS:,}. Choose a smaller slice."
            )
        return cells

    def roles(self, cells: Slice, *axes: str) -> Roles:
        """Give a role to each dimension that has several values and none yet. Metrics get panels."""
        by = listed(self.by)
        facet = listed(self.facet)
        free = cells.free(*axes, *by, *facet)
        units = [key for key in free if key in UNITS]
        others = [key for key in free if key not in UNITS]
        if by:
            return Roles(by, facet + units + others)
        if facet:
            return Roles(others, facet + units)
        return Roles(others[-1:], units + others[:-1])
