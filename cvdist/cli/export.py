import sys

import cvdist
from cvdist.cli.printing import Output, coordinates
from cvdist.errors import counted, printable


def export(
    store: str, /, *, output: Output, experiment: list[str] | None = None, where: list[str] | None = None
) -> None:
    """Write a table with a row for each replication of each cell, for R, pandas or a database.

    Parameters
    ----------
    store
        The store.
    output
        The file to write, ending in .parquet or .csv.
    experiment
        Write only this experiment. Repeat it for several.
    where
        DIMENSION=VALUE, such as n=50 or gamma=loo: write only those cells. Repeat it for more dimensions, or
        for more values of one.
    """
    rows = cvdist.export(store, output, experiment=experiment, where=coordinates(where, "--where"))
    print(printable(f"Wrote {counted(rows, 'row')} to {output}."), file=sys.stderr)
