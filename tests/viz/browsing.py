"""Real Chromium, and what a test needs to see in it."""

import contextlib
import io
import time
from urllib.parse import urlsplit

import pandas as pd
from playwright.sync_api import sync_playwright

from tests.support import require_program

PATIENCE = 40  # seconds

# The cells that are drawn in the visible figures of a stage, with each one's place on the screen.
_CELLS = """name => [...Bokeh.index.all_views()]
  .filter(view => view.model.type == "Figure" && view.model.name == name && view.el.checkVisibility())
  .flatMap(view => {
    const layers = ["tiles", "marks"].map(layer => view.model.renderers.find(each => each.name == layer));
    const data = layers.find(each => each?.data_source.data.row.length)?.data_source.data ?? {row: []};
    const box = view.el.getBoundingClientRect();
    return [...data.row].map((row, i) => {
      const x = data.x?.[i] ?? (data.left[i] + data.right[i]) / 2;
      const y = data.y?.[i] ?? (data.bottom[i] + data.top[i]) / 2;
      return {row, x, y, value: data.value[i], se: data.se[i], title: view.model.title.text,
        left: box.left + view.frame.x_scale.compute(x), top: box.top + view.frame.y_scale.compute(y)};
    }).filter(cell => cell.row >= 0);
  })"""
_LAYER = """([name, layer]) => [...Bokeh.index.all_views()]
  .filter(view => view.model.type == "Figure" && view.model.name == name && view.el.checkVisibility())
  .map(view => Object.entries(view.model.renderers.find(each => each.name == layer)?.data_source.data ?? {}))
  .map(columns => columns.map(([key, column]) => [key, Array.from(column, v => v?.buffer ? [...v] : v)]))
  .map(Object.fromEntries)"""
FRAMES = """[...Bokeh.index.all_views()]
  .filter(view => view.model.type == "Figure" && view.el.checkVisibility())
  .map(view => view.frame.bbox.width)"""
COLOUR_BARS = '[...Bokeh.index.all_views()].map(view => view.model).filter(each => each.type == "ColorBar")'
# For each visible figure, how many pixels its drawing falls short of its cell of the grid, or overflows it.
_SLACK = """[...Bokeh.index.all_views()]
  .filter(view => view.model.type == "Figure" && view.el.checkVisibility())
  .map(view => {
    const cell = parseFloat(getComputedStyle(view.parent.el).gridTemplateColumns);
    const grid = view.parent.el.getBoundingClientRect();
    const page = view.root.el.getBoundingClientRect();
    return Math.max(Math.abs(cell - view.layout.bbox.width), grid.right - page.right, grid.width ? 0 : 1e3);
  })"""


def curve(summary, statistic, query):
    return summary.optimum(statistic).query(query)[statistic]


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


class Tab:
    def __init__(self, browser, **device):
        self.page = browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | device).new_page()
        self.page.set_default_timeout(1000 * PATIENCE)
        self.complaints = []
        self.page.on("console", self._hear)
        self.page.on("pageerror", lambda error: self.complaints.append(error.stack or str(error)))
        self.page.route(
            lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost", None), self._refuse
        )

    def _hear(self, message):
        if message.type in ("error", "warning"):
            self.complaints.append(message.text)

    def _refuse(self, route):
        self.complaints.append(f"asked for {route.request.url}")
        route.abort()

    def choose(self, label, option):
        self.page.get_by_label(label, exact=True).select_option(label=option)

    def slide(self, dimension, key):
        self.page.locator(f".at-{dimension} input").press(key)

    def tick(self, text):
        self.page.locator("label").get_by_text(text, exact=True).click()

    def settle(self):
        self.page.locator("[aria-busy=false]").wait_for()

    def text(self, selector):
        self.settle()
        return "\n".join(self.page.locator(selector).all_inner_texts())

    def layer(self, name, stage="plot"):
        """A layer's data in each visible figure, without the shapes that pad it."""
        tables = [pd.DataFrame(data) for data in self.page.evaluate(_LAYER, [stage, name])]
        return [table.dropna(subset="x") if "x" in table else table.iloc[:-1] for table in tables]

    def frames(self):
        """The width within the axes of each visible figure."""
        return self.page.evaluate(FRAMES)

    def wait_until_plots_fill_their_boxes(self):
        if self.page.url.startswith("http"):
            self.settle()
        self.page.wait_for_function(f"(slack => slack.length && slack.every(each => each < 16))({_SLACK})")

    def visit_every_plot(self):
        """Press each question and each of its tabs, see the plot fill its box, and give the tabs' names."""
        seen = set()
        self.settle()
        for question in self.page.locator(".questions button").all_inner_texts():
            self.press(question)
            for name in self.text(".tabs button").split("\n"):
                self.press(name)
                self.wait_until_plots_fill_their_boxes()
                seen.add(name)
        return seen

    def csv(self):
        return pd.read_csv(io.BytesIO(self.download("CSV")))

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def see(self, text):
        found = self.page.get_by_text(text).filter(visible=True).first
        found.wait_for()
        return found.inner_text()

    def download(self, name):
        with self.page.expect_download() as started:
            self.press(name)
        self.file_name = started.value.suggested_filename
        return started.value.path().read_bytes()

    def _cells(self):
        return self.page.evaluate(f"name => window.Bokeh ? ({_CELLS})(name) : []", "plot")

    def plotted(self, expected):
        """The cells, once the plot is still and shows `expected`, a Series by the summary's row."""
        deadline, before = time.monotonic() + PATIENCE, None
        while True:
            cells = self._cells()
            drawn = {cell["row"]: cell["value"] for cell in cells}
            if (drawn == expected.to_dict() and repr(cells) == before) or time.monotonic() > deadline:
                assert drawn == expected.to_dict()
                return pd.DataFrame(cells).set_index("row")
            before = repr(cells)
            self.page.wait_for_timeout(100)

    def point(self, row, text):
        """Move the pointer to a cell until its tip shows `text`. The page may still be moving."""
        for attempt in range(4 * PATIENCE):
            cell = next(cell for cell in self._cells() if cell["row"] == row)
            place = cell["left"] + attempt % 2, cell["top"]
            self.page.mouse.move(*place)
            self.page.wait_for_timeout(250)
            has_tip = self.page.locator(".bk-Tooltip").get_by_text(text).filter(visible=True).count()
            if has_tip and cell in self._cells():
                return place
        raise AssertionError(f"no tip shows {text!r}")
