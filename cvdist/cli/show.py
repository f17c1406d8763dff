import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cvdist


def show(
    store: str,
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    experiment: tuple[str, ...] = (),
) -> None:
    """Print a study that gives the store's results. Nothing from the store is run.

    Parameters
    ----------
    store
        The store.
    output
        Write it into this folder instead, with the source of the models. No file there is replaced.
    experiment
        Only this experiment. It can be given several times.
    """
    text = cvdist.show(store, output, experiment=experiment)
    if output is None:
        print(text, end="")
    else:
        print(f"Wrote {output / 'study.toml'}. Read any code beside it before you run it.", file=sys.stderr)
