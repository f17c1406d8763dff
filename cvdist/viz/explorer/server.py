"""Serving the explorer, on loopback only."""

import asyncio
import os
import socket
import threading
from concurrent.futures import Future
from typing import Any, Self

from cvdist.errors import InputError
from cvdist.store.backends import StoreLike
from cvdist.viz.explorer.follower import Follower

HOST = "127.0.0.1"
PORT = 5006


class Explorer:
    """A running explorer, at `url`. As a context manager, it stops at the end."""

    url: str

    def __init__(self, follower: Follower, port: int) -> None:
        self.url = f"http://localhost:{port}/"
        started: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(follower, port, started)), daemon=True
        )
        self._thread.start()
        started.result()

    async def _serve(self, follower: Follower, port: int, started: Future[None]) -> None:
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        try:
            server = _server(follower, port)
            server.start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        await self._stopping.wait()
        server.stop()
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:  # a closing tab starts one more
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await asyncio.sleep(0.01)

    def wait(self) -> None:
        """Block until it is stopped, or until Ctrl-C."""
        while self._thread.is_alive():
            self._thread.join(0.5)

    def stop(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<explorer at {self.url}>"


def explore(store: StoreLike, *, port: int | None = None) -> Explorer:
    """Serve the explorer in the background, and return it. The store may be partial, or being written.

    Without a port it takes 5006, or any free one if that is in use. In a script, call `wait()` on the result.
    """
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"a port is a number from 1 to 65535, or 0 for any free one, not {port}.")
    follower = Follower(store)
    return Explorer(follower, _free(port))


def _free(port: int | None) -> int:
    try:
        with socket.create_server((HOST, PORT if port is None else port)) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        if port is None:
            return _free(0)
        raise InputError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another port."
        ) from None


def _server(follower: Follower, port: int) -> Any:
    from panel.io.server import get_server
    from tornado.ioloop import IOLoop

    from cvdist.viz.explorer.page import Page

    return get_server(
        lambda: Page(follower).shell,
        port=port,
        address=HOST,
        websocket_origin=[f"localhost:{port}", f"{HOST}:{port}"],
        loop=IOLoop.current(),
        title="cvdist",
        location=False,
        liveness=True,
        start=False,
        verbose=False,
    )
