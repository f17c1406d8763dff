import sys
from pathlib import Path
from typing import Literal

import cvdist
from cvdist.cli.printing import Output
from cvdist.cli.run import reaching_workers
from cvdist.errors import printable


def size(
    study: Path,
    /,
    *,
    output: Output,
    goal: str,
    metric: str | None = None,
    precision: float = 0.02,
    max_n: int | None = None,
    format: Literal["table", "markdown", "latex", "csv", "json"] = "table",
    plot: Path | None = None,
    workers: int | None = None,
    cluster: Path | None = None,
    scheduler: str | None = None,
    tls_ca_file: Path | None = None,
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
    replications: int | None = None,
    experiment: tuple[str, ...] = (),
) -> None:
    """Find the smallest n that meets a goal, with its 95% range.

    Parameters
    ----------
    study
        The study file. Its n is the first guess, and its replications are the most at any one n.
    output
        The store, such as size.zarr. The search goes on from what it holds.
    goal
        A statistic compared with a number, in quotes: "median(risk_refit) >= 0.9" or "rmse < 0.03".
    metric
        The metric that the goal is about, where the study has several.
    precision
        Stop once the range is within this share of n on each side.
    max_n
        The largest n to try. By default, 100 times the study's.
    format
        JSON and CSV have n, n_low and n_high for each answer.
    plot
        Draw the learning curves in this .png, .svg or .pdf file.
    workers
        How many local worker processes to start. By default, one for each core.
    cluster
        A cluster profile: run the workers in batch jobs instead.
    scheduler
        The address, or scheduler file, of a running Dask scheduler to use instead.
    tls_ca_file
        For a tls:// scheduler: the certificate of the authority that signed its own.
    tls_cert
        For a tls:// scheduler: your certificate.
    tls_key
        For a tls:// scheduler: your private key, unless it is in the certificate's file.
    replications
        Use this count instead of the study's.
    experiment
        Only this experiment of the study. It can be given several times.
    """
    from cvdist.sizing.answers import checked_plot

    plot_file = checked_plot(plot) if plot else None
    with reaching_workers(cluster, scheduler, tls_ca_file, tls_cert, tls_key):
        sizes = cvdist.size(
            study,
            output,
            goal,
            metric=metric,
            precision=precision,
            max_n=max_n,
            workers=workers,
            scheduler=scheduler,
            cluster=cluster,
            replications=replications,
            experiment=experiment,
        )
    text = sizes.text(format)
    sys.stdout.write(printable(text, lines=True) if sys.stdout.isatty() else text)
    if plot_file:
        sizes.save_plot(plot_file)
