"""The Dask scheduler of `run --cluster`: in this process, behind mutual TLS."""

import contextlib
import logging
import socket
import tempfile
from collections.abc import Iterator

import dask
from distributed import Client, LocalCluster
from distributed.utils import get_ip_interface

from cvdist.errors import InputError
from cvdist.runner.jobs.profile import Profile
from cvdist.runner.tls import temporary_security

_CONFIG: dict[str, object] = {
    # With the run loop's three tries, a block is given up at its ninth death: jobs are lost for many reasons.
    "distributed.scheduler.allowed-failures": 2,
    "distributed.scheduler.worker-ttl": None,  # a model may hold the GIL for long
    "distributed.scheduler.http.routes": [],  # the status pages have no password
}


def _allow_many_connections() -> None:
    """Raise the limit on open files, which a few hundred workers would pass."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, hard), hard))


def _host(profile: Profile) -> str:
    """Find this node's address. Left to itself, Dask would pick the interface that leads to the internet."""
    try:
        if profile.interface:
            return get_ip_interface(profile.interface)
        return socket.gethostbyname(socket.gethostname())
    except (ValueError, OSError) as error:
        raise InputError(
            f"cannot find this node's address: {error}. Set `interface` in the profile."
        ) from None


@contextlib.contextmanager
def hub(profile: Profile) -> Iterator[Client]:
    """Start a scheduler without workers, and give a client whose `security` holds its certificate and key."""
    host = _host(profile)
    security = temporary_security()
    _allow_many_connections()
    with (
        # Dask imports from its scratch folder, whose usual parent all users share.
        tempfile.TemporaryDirectory(prefix="cvdist-", ignore_cleanup_errors=True) as scratch,
        dask.config.set(_CONFIG | {"temporary-directory": scratch}),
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
