"""Serving the explorer on loopback, to those who have its address.

Every route lies under a random token, which is the address's path. A cookie would be weaker: browsers send
it to every port of the host, and so to other users' servers.
"""

import asyncio
import os
import secrets
import socket
import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING, Self

from tornado.ioloop import IOLoop
from tornado.web import RequestHandler

from cvdist.errors import InputError
from cvdist.store.backends import StoreLike
from cvdist.viz.explorer.follower import Follower

if TYPE_CHECKING:
    from panel.io.server import Server
    from panel.viewable import Viewable

# The address says this, and not "localhost": a browser would try ::1 first, where anyone may listen.
HOST = "127.0.0.1"
PORT = 5006

# The browser keeps the latest token for this host and port. It leads bookmarks, and pages that were open
# before a restart, to today's address.
_REMEMBER_TOKEN = 'try { localStorage.setItem("cvdist", location.pathname) } catch {}'  # a frame may not
_NOTE_LOSS = "window.isConnectionLost = true"  # page.js then knows that no answer will come
_REFUSAL = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>cvdist</title>
<p>Open the whole address that <code>cvdist explore</code> printed. It changes at each start.</p>
<script>
  function follow() {
    const path = localStorage.getItem("cvdist");
    if (/^\\/\\w+\\/$/.test(path) && path !== location.pathname) location.replace(path + location.search);
  }
  addEventListener("storage", follow);
  follow();
</script>
</html>
"""
_INLINE = """<iframe src="{url}" title="cvdist" width="100%" height="820" style="border: 0"></iframe>
<p><a href="{url}" target="_blank">Open the explorer in a tab of its own</a></p>"""


class Explorer:
    """A running explorer at `url`, which holds its token.

    A notebook shows it inline. As a context manager, it stops at the end.
    """

    url: str

    def __init__(self, follower: Follower, port: int) -> None:
        token = secrets.token_hex(16)
        self.url = f"http://{HOST}:{port}/{token}/"
        started: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(follower, port, token, started)), daemon=True
        )
        self._thread.start()
        started.result()

    async def _serve(self, follower: Follower, port: int, token: str, started: Future[None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._stopping = asyncio.Event()
        try:
            server = _make_server(follower, port, token)
            server.start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        await self._stopping.wait()
        server.stop()
        await _cancel_other_tasks()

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

    def _repr_html_(self) -> str:
        """Show the explorer in a notebook."""
        if not self._thread.is_alive():
            return "<p>This explorer has stopped.</p>"
        return _INLINE.format(url=self.url)


def explore(store: StoreLike, *, port: int | None = None) -> Explorer:
    """Serve the explorer in the background, and return it. The store may be partial, or being written.

    Only those who have its `url` can use it. Without a port it takes 5006, or any free one if that is in
    use. A notebook shows the result inline. In a script, call `wait()` on it.
    """
    if port is not None and not 0 <= port <= 65535:
        raise InputError(f"a port is a number from 1 to 65535, or 0 for any free one, not {port}.")
    follower = Follower(store)
    return Explorer(follower, _free_port(port))


def _free_port(wanted: int | None) -> int:
    try:
        with socket.create_server((HOST, PORT if wanted is None else wanted)) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        if wanted is None:
            return _free_port(0)
        raise InputError(
            f"cannot listen on port {wanted}: {os.strerror(error.errno or 0)}. Choose another port."
        ) from None


class _Refusal(RequestHandler):
    """The answer to every request without the token."""

    def prepare(self) -> None:
        if self.request.path.endswith("/liveness"):  # a page from before a restart asks whether to reload
            self.finish()
            return
        self.set_status(403)
        self.set_header("Cache-Control", "no-store")
        self.finish(_REFUSAL)


def _make_server(follower: Follower, port: int, token: str) -> "Server":
    from panel.io.server import get_server

    server = get_server(
        lambda: _open_page(follower),
        port=port,
        address=HOST,
        prefix=token,
        default_handler_class=_Refusal,
        log_function=lambda handler: None,  # a refused address may hold the token of another's explorer
        loop=IOLoop.current(),
        title="cvdist",
        location=False,
        liveness=True,
        start=False,
        verbose=False,
    )
    # A tunnel may have another port at its near end. Bokeh's own option takes no wildcard for a port.
    server._tornado.websocket_origins.update({f"{HOST}:*", "localhost:*"})
    return server


def _open_page(follower: Follower) -> "Viewable":
    import panel
    from bokeh.models import CustomJS

    from cvdist.viz.explorer.page import Page

    panel.state.curdoc.js_on_event("document_ready", CustomJS(code=_REMEMBER_TOKEN))
    panel.state.curdoc.js_on_event("connection_lost", CustomJS(code=_NOTE_LOSS))
    return Page(follower).shell


async def _cancel_other_tasks() -> None:
    """Cancel tasks until none is left, since a closing tab starts one more."""
    while len(asyncio.all_tasks()) > 1:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await asyncio.sleep(0.01)
