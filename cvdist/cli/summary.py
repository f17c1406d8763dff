import json
import math
import sys
from typing import TYPE_CHECKING, Literal

import cvdist
from cvdist.cli.printing import coordinate, print_table
from cvdist.errors import printable

if TYPE_CHECKING:
    from pandas import DataFrame

    from cvdist.statistics.summary import About

_ASSESSMENT = ["estimate", "risk", "mse", "mse_refit"]
_METHODS = ["estimate", "risk_refit", "bias", "sd", "mse_refit"]
_INTERVALS = ["estimate", "bias", "mse_refit", "coverage", "width"]
_PAPER = ("holdout", "kfold", "permutation")
_SELECTION = ["risk", "risk_refit", "mse_refit", "p_correct"]


def summary(
    store: str,
    /,
    *,
    format: Literal["table", "csv", "json"] = "table",
    optimum: str | None = None,
    statistic: str | None = None,
    target_se: float | None = None,
    versus: str | None = None,
) -> None:
    """Print the statistics of every cell, with their standard errors.

    Parameters
    ----------
    store
        The store.
    format
        A table shows the main statistics, rounded. CSV and JSON hold all, at full precision.
    optimum
        Mark this statistic's best ratio on each curve, and those tied with it or near it.
    statistic
        Show this statistic alone.
    target_se
        Say how many replications would bring the standard error down to this. It applies to the statistic
        that --statistic or --optimum names, or else to mse.
    versus
        DIMENSION=VALUE, such as scheme=kfold or candidates=ridge. Give each cell less its counterpart there,
        with the paired error.
    """
    if optimum and statistic and optimum != statistic:
        raise cvdist.InputError("--optimum and --statistic name different statistics. Give one of them.")
    if versus and (optimum or target_se is not None):
        raise cvdist.InputError("--versus gives differences, so it cannot go with --optimum or --target-se.")
    result = cvdist.summarize(store)
    name = optimum or statistic or ("mse" if target_se is not None else None)
    table = result.optimum(optimum) if optimum else result.statistic(name) if name else result.table
    if name:
        _warn_where_empty(table, name, result.column(name))
    if versus:
        table = result.versus(*coordinate(versus, "--versus"))[list(table)]
    if name and target_se is not None:
        table = table.join(result.replications_needed(name, target_se))
    if format == "csv":
        from cvdist.statistics.export import to_csv

        sys.stdout.write(to_csv(table))
    elif format == "json":
        rows = table.astype(object).where(table.notna() & ~table.isin([math.inf, -math.inf]), None)
        print(json.dumps(rows.to_dict("records"), indent=1))
    else:
        for experiment, rows in table.groupby("experiment", sort=False):
            about = result.experiments[str(experiment)]
            estimated = f"; {' and '.join(about.estimated)} estimated" if about.estimated else ""
            print(
                "\n"
                + printable(f"{experiment} ({about.model}{estimated})" + f", less {versus}" * bool(versus))
            )
            _print_rows(rows, {each: result.column(each) for each in ([name] if name else _main(about))})


def _main(about: "About") -> list[str]:
    """The statistics that answer the experiment's question. An empty one is not shown."""
    entries = about.schemes.values()
    if any("interval" in entry for entry in entries):
        names = _INTERVALS
    elif len(about.candidates) > 1 and "inner_gamma" not in about.swept:
        names = _SELECTION
    else:
        names = (
            _ASSESSMENT
            if all(entry["scheme"] in _PAPER and len(entry) == 1 for entry in entries)
            else _METHODS
        )
    return [*names, *about.records[:4]]


def _warn_where_empty(table: "DataFrame", name: str, column: str) -> None:
    from cvdist.statistics.definitions import why_empty

    for experiment, rows in table[table["replications"] > 0].groupby("experiment", sort=False):
        if rows[column].isna().all():
            print(f"warning: {experiment}: {why_empty(name)}", file=sys.stderr)


def _print_rows(rows: "DataFrame", statistics: dict[str, str]) -> None:
    """`statistics` gives each one's column."""
    from cvdist.statistics.export import with_error

    coordinates = list(rows.loc[:, "scheme":"replications"].dropna(axis=1, how="all"))
    columns = {
        key: [f"{v:.4g}".replace("nan", "") if isinstance(v, float) else v for v in rows[key]]
        for key in coordinates
    }
    for name in statistics.values():
        if rows[name].notna().any():
            columns[name] = [with_error(value, se, "") for value, se in rows[[name, f"{name}_se"]].to_numpy()]
    if "best" in rows:
        sets = rows[["best", "tied", "near"]].fillna(False).to_dict("records")
        columns["optimum"] = ["best" if row["best"] else " ".join(filter(row.get, row)) for row in sets]
    if "replications_needed" in rows:
        columns["replications_needed"] = list(rows["replications_needed"].astype("string").fillna(""))
    if rows["failed"].any():
        columns["failed"] = list(rows["failed"])
    shown = {"", *statistics}
    flags = [
        " ".join(flag for flag in text.split(";") if flag.partition(":")[2] in shown)
        for text in rows["flags"]
    ]
    columns |= {"flags": flags} if any(flags) else {}
    print_table(list(columns), zip(*columns.values(), strict=True))
