"""The temporary certificates of Dask clusters."""

import asyncio
import datetime
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from distributed import Client, Scheduler

from cvdist.runner.tls import temporary_security


def test_a_node_whose_clock_is_hours_behind_finds_the_certificate_valid():
    certificate = x509.load_pem_x509_certificate(temporary_security().tls_worker_cert.encode())
    assert certificate.not_valid_before_utc < datetime.datetime.now(datetime.UTC) - datetime.timedelta(
        hours=12
    )


def test_only_a_client_with_the_clusters_key_connects():
    async def connect():
        ours = temporary_security()
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
        async with Scheduler(protocol="tls", security=ours, **loopback) as scheduler:
            async with Client(scheduler.address, security=ours, asynchronous=True) as client:
                assert client.status == "running"
            with pytest.raises(OSError):
                await Client(scheduler.address, security=temporary_security(), asynchronous=True, timeout=1)

    asyncio.run(connect())


def connected(security):
    """Two ends of a connection that has carried a byte."""
    server_context = security.get_listen_args("scheduler")["ssl_context"]
    client_context = security.get_connection_args("client")["ssl_context"]
    near, far = socket.socketpair()
    with ThreadPoolExecutor(1) as thread:
        accepted = thread.submit(server_context.wrap_socket, far, server_side=True)
        client = client_context.wrap_socket(near)
    accepted.result().send(b"x")
    client.recv(1)
    return client, accepted.result()


def test_a_broken_connection_does_not_break_the_others_of_its_thread():
    security = temporary_security()
    broken, dead = connected(security)
    sound, alive = connected(security)
    dead.close()
    with broken, sound, alive:
        with pytest.raises(OSError):
            broken.send(b"x")
        sound.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            sound.recv(1)
