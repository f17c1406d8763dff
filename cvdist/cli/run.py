import contextlib
import logging
import shlex
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import cvdist
from cvdist.cli.printing import Output, Stores


def run(
    study: Path,
    /,
    *,
    output: Output,
    workers: int | None = None,
    cluster: Path | None = None,
    scheduler: str | None = None,
    tls_ca_file: Path | None = None,
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
    replications: int | None = None,
    experiment: tuple[str, ...] = (),
    reuse: Stores = (),
    accept_changes: bool = False,
    retry_failed: bool = False,
    verbose: bool = False,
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
    reuse
        Other stores, from which to take what they have computed of the study. They are not changed.
    accept_changes
        Go on with an edited model or other libraries, if a few finished replications come out the same.
    retry_failed
        Compute every replication that has failed again.
    verbose
        Name each block of replications as it is finished.
    """
    with reaching_workers(cluster, scheduler, tls_ca_file, tls_cert, tls_key), _details(verbose):
        cvdist.run(
            study,
            output,
            workers=workers,
            scheduler=scheduler,
            cluster=cluster,
            replications=replications,
            experiment=experiment,
            reuse=reuse,
            accept_changes=accept_changes,
            retry_failed=retry_failed,
        )
    held = ", ".join(experiment) or "the study"
    print(f"{output} holds {held}. To see the results: cvdist summary {shlex.quote(output)}", file=sys.stderr)


@contextlib.contextmanager
def _details(are_shown: bool) -> Iterator[None]:
    """Let the runner's log of finished blocks through."""
    log = logging.getLogger("cvdist.runner")
    level = log.level
    if are_shown:
        log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.setLevel(level)


def reaching_workers(
    cluster: Path | None, scheduler: str | None, authority: Path | None, own: Path | None, key: Path | None
) -> contextlib.AbstractContextManager:
    """Prepare for remote workers. Certificates go among Dask's settings, where a client looks for them."""
    import dask

    if (authority or own or key) and not scheduler:
        raise cvdist.InputError(
            "the --tls options go with --scheduler. A --cluster makes its own certificate."
        )
    if cluster and hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)  # a lost connection cancels the jobs too
    files = {"ca-file": authority, "client.cert": own, "client.key": key}
    for file in files.values():
        if file and not file.is_file():
            raise cvdist.InputError(f"there is no file {file}. Give the path of a certificate or key.")
    return dask.config.set(
        {f"distributed.comm.tls.{name}": str(file) for name, file in files.items() if file}
    )
