import contextlib
import io
import select
import shlex
import signal
import socket
import socketserver
import subprocess
import threading
import time
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

import numpy as np
import pandas as pd
import psutil
import pytest

import cvdist
from cvdist.viz.view import navigation
from tests.support import CVDIST, study
from tests.viz.browsing import Tab, curve
from tests.viz.wild import MARKUP


@pytest.mark.slow
def test_each_choice_plots_the_summarys_numbers_and_survives_a_reload(tab, url, summary):
    tab.page.goto(url)
    cells = tab.plotted(curve(summary, "mse", "experiment == 'assess' and n == 16"))
    assert (cells["y"] == cells["value"]).all()
    assert cells["x"].equals(summary.table["gamma_effective"][cells.index])
    assert cells["se"].equals(summary.table["mse_se"][cells.index])
    tab.see("At n = 16: Leave-one-out gives the best estimate")

    tab.slide("n", "ArrowRight")
    tab.plotted(curve(summary, "mse", "experiment == 'assess' and n == 32"))
    tab.choose("Experiment", "select")
    tab.plotted(curve(summary, "risk_refit", "experiment == 'select' and w0 == 0.3"))
    tab.choose("Judge by", "Chance of selecting the true model")
    tab.slide("w0", "ArrowLeft")
    last = curve(summary, "p_correct", "experiment == 'select' and w0 == 0")
    cells = tab.plotted(last)
    assert (cells["y"] == cells["value"]).all()
    assert cells["top"].between(200, 680).all()  # the axis has moved too

    downloaded = pd.read_csv(io.BytesIO(tab.download("CSV")), converters={"p_correct": float})
    assert list(downloaded) == list(summary.table)
    assert downloaded["p_correct"].tolist() == last.tolist()
    assert b"Chance of selecting the true model" in tab.download("SVG")

    tab.page.reload()
    tab.plotted(last)
    tab.press("Map")
    tab.plotted(curve(summary, "p_correct", "experiment == 'select'"))


@pytest.mark.slow
def test_a_click_shows_the_cell_and_a_command_that_replays_its_worst_replication(
    tab, url, summary, cube, cli
):
    tab.page.goto(f"{url}?experiment=select&at.w0=1.0")
    tab.plotted(curve(summary, "risk_refit", "experiment == 'select' and w0 == 1"))
    (row,) = summary.table.query(
        "experiment == 'select' and w0 == 1 and scheme == 'holdout' and gamma == 0.2"
    ).index
    tab.page.mouse.click(*tab.point(row, "test on 2 of 12 rows"))
    command = tab.see("cvdist replay")
    values = cvdist.open(cube)["select"]["risk_refit"].sel(scheme="holdout", n=12, gamma=0.2, w0=1)
    assert command.endswith(f"--replication {np.argmax(values.compute(scheduler='sync').values)}")
    assert cli(*shlex.split(command)[1:])[0] == 0
    tab.page.reload()
    assert tab.see("cvdist replay") == command


@pytest.mark.slow
def test_awkward_experiments_show_something_sensible(tab, url, summary):
    tab.page.goto(
        url + "?" + urlencode({"experiment": "wild", "statistic": "mse", "by": "kind", "plot": "?"})
    )
    cells = tab.plotted(curve(summary, "mse", "experiment == 'wild'"))
    assert np.isinf(cells["se"]).any() and cells["value"].max() > 1e190
    assert cells["top"].between(200, 680).all()
    tab.see(f"kind = {MARKUP}: Hold-out")
    tab.see("my <b>cube.zarr")
    tab.point(cells.index[0], f"kind = {MARKUP}, γ = 0.2")
    assert tab.page.locator("img").count() == 0

    tab.choose("Experiment", "one cell")
    tab.choose("Judge by", "MSE against the best possible model")
    tab.see("by Hold-out, γ = 0.5 is")
    tab.choose("Experiment", "sums only")
    cells = tab.plotted(curve(summary, "mse", "experiment == 'sums only'"))
    tab.page.mouse.click(*tab.point(cells.index[2], "Hold-out, n = 8"))
    tab.see("This experiment keeps only sums")

    tab.page.get_by_text("Compare with other experiments").click()
    tab.page.get_by_label("assess", exact=True).check()
    cells = tab.plotted(curve(summary, "mse", "experiment in ['sums only', 'assess'] and n == 8"))
    assert set(cells["title"]) == {"assess, n = 8", "sums only, n = 8"}


@pytest.mark.slow
@pytest.mark.parametrize("device", [{"width": 1366}, {"width": 390, "is_mobile": True}], ids=str)
def test_every_plot_fills_its_box_after_each_change_of_tab(browser, url, device):
    width = device["width"]
    tab = Tab(browser, viewport={"width": width, "height": 768}, is_mobile="is_mobile" in device)
    tab.page.goto(f"{url}?experiment=select")
    for name in ("Map", "Best γ", "Selection", "Curves", "Ranking", "Distributions", "Trade-off"):
        tab.press(name)
        tab.wait_until_plots_fill_their_boxes()
        assert tab.page.evaluate("document.documentElement.scrollWidth") == width
        if name in ("Best γ", "Curves", "Trade-off"):  # one panel takes the room of several
            assert tab.frames()[0] > 0.55 * width
    tab.page.context.close()
    assert tab.complaints == []


@pytest.mark.slow
def test_a_view_that_takes_long_is_waited_for(tab, url, summary, monkeypatch):
    tab.page.goto(f"{url}?experiment=select")
    tab.settle()
    moved = navigation.moved
    monkeypatch.setattr(navigation, "moved", lambda *arguments: time.sleep(8) or moved(*arguments))
    tab.press("Map")
    tab.plotted(curve(summary, "risk_refit", "experiment == 'select'"))


@pytest.mark.slow
def test_it_follows_a_store_from_empty_to_complete(tab, run, store):
    run(study(n=10), store)
    for mark in store.glob("_ledger/blocks/e/*"):
        mark.unlink()
    with cvdist.explore(store, port=0) as explorer:
        tab.page.goto(explorer.url)
        tab.see("No replication has finished here yet")
        tab.see("Unfinished: 0 of 1 blocks")
        run(study(n=10), store)
        tab.plotted(cvdist.summarize(store).optimum("mse")["mse"])
        tab.see("Complete")
        assert not tab.text(".notice")


@pytest.mark.slow
def test_the_command_serves_on_loopback_only_and_stops_quietly(cube):
    command = [*CVDIST, "explore", cube, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            assert urlopen(url).status == 200
            listening = {
                c.laddr for c in psutil.Process(process.pid).net_connections() if c.status == "LISTEN"
            }
            assert listening == {("127.0.0.1", urlsplit(url).port)}
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == "Open that address in a browser. Ctrl-C stops the explorer.\n"
        assert process.returncode == 0


def status_of(address, **headers):
    with contextlib.closing(HTTPConnection(urlsplit(address).netloc)) as connection:
        connection.request("GET", "/" + address.split("/", 3)[3], headers=headers)
        answer = connection.getresponse()
        return answer.status, answer.read().decode(errors="replace")


def test_nothing_is_served_without_the_token(url, cube):
    root, token = url.rstrip("/").rsplit("/", 1)
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    assert len(token) == 32 and status_of(url)[0] == 200
    for start in (root, f"{root}/{'0' * 32}", f"{root}/{token[:-1]}"):
        for route in ("/", "/?experiment=select", "/autoload.js", "/metadata", "/static/js/bokeh.min.js"):
            status, text = status_of(start + route)
            assert status == 403 and "cvdist explore" in text and token not in text
        assert status_of(f"{start}/ws", **upgrade)[0] == 403
    with cvdist.explore(cube, port=0) as other:
        assert token not in other.url


@contextlib.contextmanager
def tunnel(port):
    """Forwards another port of loopback to this one, as `ssh -L` does."""

    class Forwarder(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
                other = {far: self.request, self.request: far}
                while content := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                    other[ready].sendall(content)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forwarder) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def test_the_address_opens_a_view_through_a_tunnel_after_a_reload_and_from_an_old_bookmark(tab, url, summary):
    view, port = "?experiment=select&statistic=risk_refit&plot=curves&at.w0=1.0", urlsplit(url).port
    expected = curve(summary, "risk_refit", "experiment == 'select' and w0 == 1")
    with tunnel(port) as near:
        bookmark = f"http://127.0.0.1:{near}/{'0' * 32}/{view}"
        assert tab.page.goto(bookmark).status == 403
        tab.see("Open the whole address")
        tab.page.goto(url.replace(f":{port}/", f":{near}/") + view)
        tab.plotted(expected)
        tab.page.reload()
        tab.plotted(expected)
        tab.page.goto(bookmark, wait_until="commit")
        tab.page.wait_for_url(f"**{urlsplit(url).path}*")
        tab.plotted(expected)
        assert tab.page.context.cookies() == []
    tab.complaints[:] = [text for text in tab.complaints if "403" not in text]


def test_a_notebook_shows_the_explorer_inline(cube):
    with cvdist.explore(cube, port=0) as explorer:
        assert f'<iframe src="{explorer.url}"' in explorer._repr_html_()
    assert "iframe" not in explorer._repr_html_()


def test_a_taken_port_and_a_missing_store_are_bad_input(cli, cube, store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, errors = cli("explore", cube, "--port", taken.getsockname()[1])
    assert (status, "Choose another port" in errors) == (2, True)
    assert cli("explore", cube, "--port", 70000)[0] == 2
    assert cli("explore", store)[0] == 2
