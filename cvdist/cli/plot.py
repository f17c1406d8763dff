from typing import Literal

from cvdist.cli.printing import Output, coordinates, split_names

Kind = Literal[
    "curves",
    "optima",
    "map",
    "methods",
    "ranking",
    "metrics",
    "boxes",
    "coverage",
    "rejections",
    "terms",
    "selection",
    "tradeoff",
]


def plot(
    store: str,
    /,
    *,
    output: Output,
    kind: Kind | None = None,
    statistic: list[str] | None = None,
    experiment: list[str] | None = None,
    where: list[str] | None = None,
    x: str | None = None,
    y: str | None = None,
    by: list[str] | None = None,
    facet: list[str] | None = None,
    versus: str | None = None,
    goal: float | None = None,
    logx: bool = False,
    logy: bool = False,
    excess: bool = False,
    relative: bool = False,
    bars: bool = False,
) -> None:
    """Draw one of the explorer's plots for print, as PDF, SVG or PNG.

    Parameters
    ----------
    store
        The store.
    output
        The file to write, such as figure.pdf.
    kind
        The plot. The default is curves if --x or several statistics are given, and otherwise the plot that
        the explorer opens on.
    statistic
        What to plot. Several, as in bias,sd, each get their own panels.
    experiment
        Show only this experiment. Repeat it for several.
    where
        DIMENSION=VALUE, such as n=50 or gamma=loo: show only those cells. Repeat it for more.
    x
        The dimension across: gamma, folds, n, scheme or a swept parameter.
    y
        The dimension of the rows, or up a map.
    by
        The dimension that gets a colour for each value.
    facet
        The dimension that gets a panel for each value.
    versus
        The method from which the others' differences are taken. The default is the best.
    goal
        Draw a line across the curves at this value.
    logx
        Put a logarithmic scale across.
    logy
        Put the values on a logarithmic scale.
    excess
        Subtract the best possible value from a true or an estimated one.
    relative
        Colour a map by each cell's distance from the best γ.
    bars
        Show the curves' errors as bars, not bands.
    """
    from cvdist.store.summary import summarize
    from cvdist.viz.plots.files import formats_of, save_figure
    from cvdist.viz.view.figures import stated_plot

    formats_of(output)
    options = {
        "x": x,
        "y": y,
        "by": split_names(by),
        "facet": split_names(facet),
        "versus": versus,
        "goal": goal,
        "logx": logx,
        "logy": logy,
        "excess": excess,
        "relative": relative,
        "bars": bars,
    }
    given = {key: each for key, each in options.items() if each or (key == "goal" and each is not None)}
    slices = coordinates(where, "--where")
    save_figure(
        stated_plot(summarize(store), kind, split_names(statistic), experiment, slices, given), output
    )
    print(output)
