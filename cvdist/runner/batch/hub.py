"""The Dask scheduler of `run --cluster`: in this process, behind mutual TLS."""

import contextlib
import logging
import socket
from collections.abc import Iterator

import dask
from distributed import Client, LocalCluster
from distributed.utils import get_ip_interface

from cvdist.errors import InputError
from cvdist.runner.batch.profile import Profile
from cvdist.runner.tls import temporary_security

_CONFIG = {
    # With the run loop's three tries, a block is given up at its ninth death: jobs are lost for many reasons.
    "distributed.scheduler.allowed-failures": 2,
    "distributed.scheduler.worker-ttl": None,  # a model may hold the GIL for long
}


def _allow_many_connections() -> None:
    """As the `dask scheduler` command does: a few hundred workers pass the usual limit on open files."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, hard), hard))


def _host(profile: Profile) -> str:
    """Left to itself, Dask would pick the interface that leads to the internet."""
    try:
        return (
            get_ip_interface(profile.interface)
            if profile.interface
            else socket.gethostbyname(socket.gethostname())
        )
    except (ValueError, OSError) as error:
        raise InputError(
            f"cannot find this node's address: {error}. Set `interface` in the profile."
        ) from None


@contextlib.contextmanager
def hub(profile: Profile) -> Iterator[Client]:
    """Its client has the certificate that was made for it."""
    host = _host(profile)
    security = temporary_security()
    _allow_many_connections()
    with (
        dask.config.set(_CONFIG),
        LocalCluster(
            n_workers=0,
            host=host,
            protocol="tls://",
            security=security,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, security=security, set_as_default=False) as client,
    ):
        yield client
