"""Mutual TLS for a Dask cluster, so that only the processes which are given its key can join or use it."""

import contextlib
import datetime
import ssl
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Security

# Dask's own temporary certificate starts now, so a node whose clock is behind refuses it.
_CLOCK_SKEW = datetime.timedelta(days=1)
_LIFETIME = datetime.timedelta(days=365)


class _Socket(ssl.SSLSocket):
    """A socket whose failure does not spread to others.

    From Python 3.13 on, a broken pipe stays in OpenSSL's queue of errors, and is then blamed on any socket
    of that thread (https://github.com/python/cpython/issues/148594). So the death of one worker would cut
    the scheduler off from the client and the other workers.
    """

    def send(self, *arguments: Any) -> int:  # type: ignore[override]
        try:
            return super().send(*arguments)
        except OSError as error:
            _forget(error)
            raise

    def read(self, *arguments: Any) -> bytes:  # type: ignore[override]
        try:
            return super().read(*arguments)
        except OSError as error:
            _forget(error)
            raise

    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except OSError as error:
            _forget(error)
            raise


def _forget(error: OSError) -> None:
    """Empty OpenSSL's queue of errors. Python has no call for that, but does it when it refuses a cipher."""
    if not isinstance(error, ssl.SSLWantReadError | ssl.SSLWantWriteError):
        with contextlib.suppress(ssl.SSLError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none such")


class _Security(Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_own_sockets(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_own_sockets(super().get_listen_args(role))


def _with_own_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments


def temporary_security() -> Security:
    """Make a key and a self-signed certificate, in memory, for the client, scheduler and workers to share."""
    key = ec.generate_private_key(ec.SECP256R1())
    key_text = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()
    certificate_text = _self_signed(key).public_bytes(serialization.Encoding.PEM).decode()
    return _Security(
        require_encryption=True,
        tls_ciphers=None,  # those in a user's Dask settings may not suit this kind of key
        tls_ca_file=certificate_text,
        tls_client_cert=certificate_text,
        tls_client_key=key_text,
        tls_scheduler_cert=certificate_text,
        tls_scheduler_key=key_text,
        tls_worker_cert=certificate_text,
        tls_worker_key=key_text,
    )


def _self_signed(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "cvdist")])
    now = datetime.datetime.now(datetime.UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + _LIFETIME)
        .sign(key, hashes.SHA256())
    )
