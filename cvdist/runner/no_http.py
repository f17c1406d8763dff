"""A Dask preload that closes the HTTP port of a scheduler or a worker.

Each opens one even without a dashboard. It asks for no certificate, and shows logs and tasks to anyone.
"""

from distributed import Scheduler, Worker


def dask_setup(server: Scheduler | Worker) -> None:
    server.http_server.stop()
