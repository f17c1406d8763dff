import sys
from pathlib import Path

import cvdist
from cvdist.cli.printing import Output


def run(
    study: Path,
    /,
    *,
    output: Output,
    workers: int | None = None,
    scheduler: str | None = None,
    replications: int | None = None,
) -> None:
    """Run whatever the store lacks of a study: create, resume or extend it.

    Parameters
    ----------
    study
        The study file.
    output
        The store, such as results.zarr.
    workers
        How many local worker processes to start. By default, one for each core.
    scheduler
        The address of a running Dask scheduler to use instead.
    replications
        Use this count instead of the study's.
    """
    result = cvdist.run(study, output, workers=workers, scheduler=scheduler, replications=replications)
    print(f"{output} holds the study: {result.blocks_done:,} blocks are done.", file=sys.stderr)
