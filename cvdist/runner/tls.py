"""Mutual TLS for a Dask cluster, so that only the processes which are given its key can join or use it."""

import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Security

# Dask's own temporary certificate starts now, so a node whose clock is behind refuses it.
_CLOCK_SKEW = datetime.timedelta(days=1)
_LIFETIME = datetime.timedelta(days=365)


def temporary_security() -> Security:
    """Make a key and a self-signed certificate, in memory, for the client, scheduler and workers to share."""
    key = ec.generate_private_key(ec.SECP256R1())
    key_text = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()
    certificate_text = _self_signed(key).public_bytes(serialization.Encoding.PEM).decode()
    return Security(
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
