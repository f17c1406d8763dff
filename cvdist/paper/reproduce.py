"""The whole paper from one call: run its study, draw its figures and judge its claims."""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cvdist.errors import InputError
from cvdist.paper.claims import verdicts
from cvdist.paper.figures import FIGURES
from cvdist.paper.publishing import publish
from cvdist.paths import jobs, nearest_existing, resolved
from cvdist.runner.run import run
from cvdist.statistics.export import to_csv
from cvdist.store.summary import summarize
from cvdist.viz.plots.files import save_figure
from cvdist.viz.report.page import report_page

if TYPE_CHECKING:
    from distributed import Client


def reproduce(
    output: str | os.PathLike[str] = "paper-output",
    client: "Client | None" = None,
    *,
    workers: int | None = None,
    replications: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Reproduce Larsen and Goutte (1999) in the folder `output`, and return a verdict on each claim.

    The folder gets the store paper.zarr, each figure as PNG and PDF, claims.csv and report.html. They cover
    all that the store holds, so a smaller `replications` than before discards nothing. The other arguments
    are those of `run`. The result has the text columns claim, evidence and verdict.
    """
    folder = _folder(output)
    store = folder / "paper.zarr"
    run(study_file(), store, client, workers=workers, replications=replications, progress=progress)
    if progress:
        print("Judging the claims and drawing the figures.", file=sys.stderr)
    summary = summarize(store)
    table = verdicts(summary)
    with tempfile.TemporaryDirectory(prefix=".drawing-", dir=folder) as name:
        staging = Path(name)
        (staging / "claims.csv").write_text(to_csv(table), encoding="utf-8-sig")  # or Excel garbles γ
        for stem, figure in FIGURES.items():
            save_figure(figure(summary), staging / f"{stem}.png", staging / f"{stem}.pdf")
        (staging / "report.html").write_text(report_page(store, table), "utf-8")
        publish(staging, folder)
    return table


def study_file() -> Path:
    return jobs() / "paper.toml"


def _folder(output: str | os.PathLike[str]) -> Path:
    folder = resolved(output)
    existing = nearest_existing(folder)
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, and the output needs a folder. Choose another path.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"cannot write to {existing}. Choose another folder.")
    return folder
