import sys
from typing import Literal

from cvdist.cli.printing import coordinate, coordinates, split_names
from cvdist.errors import printable


def summary(
    store: str,
    /,
    *,
    format: Literal["table", "markdown", "latex", "csv", "json"] = "table",
    experiment: list[str] | None = None,
    where: list[str] | None = None,
    optimum: str | None = None,
    statistic: list[str] | None = None,
    target_se: float | None = None,
    versus: str | None = None,
    across: str | None = None,
) -> None:
    """Print the statistics of every cell, with their standard errors.

    Parameters
    ----------
    store
        The store.
    format
        A table, Markdown and LaTeX show the main statistics, rounded to their errors. CSV and JSON hold all,
        at full precision.
    experiment
        Show only this experiment. Repeat it for several.
    where
        DIMENSION=VALUE, such as n=50, folds=10 or gamma=loo: show only those cells. Repeat it for more
        dimensions, or for more values of one.
    optimum
        Mark this statistic's best ratio on each curve, and those tied with it or near it.
    statistic
        Show this statistic alone, such as bias, rmse, coverage or "median(risk_refit)". For several,
        put commas between them.
    target_se
        Say how many replications would bring the standard error down to this. It applies to the statistic
        that --optimum or the first --statistic names, or else to mse.
    versus
        DIMENSION=VALUE, such as scheme=kfold or candidates=ridge. Give each cell less its counterpart there,
        with the paired error.
    across
        A dimension whose values become the columns: n, metric, scheme, gamma, folds or a swept parameter.
    """
    from cvdist.store.summary import read_summary

    text = read_summary(store).text(
        format,
        experiment=experiment,
        where=coordinates(where, "--where"),
        statistic=split_names(statistic) or None,
        optimum=optimum,
        versus=coordinate(versus, "--versus") if versus else None,
        target_se=target_se,
        across=across,
    )
    sys.stdout.write(printable(text, lines=True) if sys.stdout.isatty() else text)  # CSV keeps labels whole
