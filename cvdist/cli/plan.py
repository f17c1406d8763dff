from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.filesize import decimal

import cvdist
from cvdist.cli.printing import duration, print_table
from cvdist.errors import counted


def plan(
    study: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    cluster: Path | None = None,
    replications: int | None = None,
) -> None:
    """Check a study and estimate its cost. Writes nothing.

    Parameters
    ----------
    study
        The study file.
    output
        Count only what this store lacks.
    cluster
        Also estimate the core-hours with this cluster profile.
    replications
        Use this count instead of the study's.
    """
    result = cvdist.plan(study, output, replications=replications, cluster=cluster)
    print_table(
        ["experiment", "cells", "blocks", "CPU time", "size", "files"],
        [
            [name, f"{c.cells:,}", f"{c.blocks:,}", duration(c.cpu_seconds), decimal(c.bytes), f"{c.files:,}"]
            for name, c in [*result.experiments.items(), ("total", result)]
        ],
    )
    if cost := result.cluster:
        print(
            f"\nOn the cluster: about {cost.core_hours:,.{3 if cost.core_hours < 1 else 1}f} core-hours. "
            f"With {counted(cost.jobs, 'job')}, that takes {duration(cost.seconds)} in "
            f"{counted(cost.rounds, 'round')}, besides the wait in the queue."
        )
