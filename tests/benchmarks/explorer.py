"""How long the explorer takes to change the slice, on cubes of 10⁶ and 10⁸ values, and the server's memory.

Run with `python -m tests.benchmarks.explorer`. It needs Chromium, and 1 GB of scratch space.
"""

import contextlib
import math
import statistics
import subprocess
import time

import psutil

import cvdist
from tests.benchmarks.harness import at_most, print_machine, report, scratch_store
from tests.support import CVDIST, study
from tests.viz.browsing import Tab, chromium

GRID = {"n": [20, 40, 60, 80, 100], "gamma": [0.05, 0.1, 0.2, 0.25, 0.5], "schemes": ["holdout", "kfold"]}
CELLS = math.prod(map(len, GRID.values()))
VARIABLES = 4
CHANGES = 30

# From a step of the slider until the frame after the new curves have been painted.
_PRESS = """(slider, step) => new Promise(resolve => {
  const figures = [...Bokeh.index.all_views()]
    .filter(v => v.model.type == "Figure" && v.el.checkVisibility());
  const marks = figures.at(-1).model.renderers.find(each => each.name == "marks").data_source;
  const start = performance.now();
  const painted = () => {
    marks.properties.data.change.disconnect(painted);
    requestAnimationFrame(() => requestAnimationFrame(() => resolve(performance.now() - start)));
  };
  marks.properties.data.change.connect(painted);
  slider.stepUp(step);
  slider.dispatchEvent(new Event("input", {bubbles: true}));
})"""


class Subject:
    """A cube, its server in a process of its own, and a tab on it."""

    def __init__(self, stack, browser, values):
        store = stack.enter_context(scratch_store())
        cvdist.run(study(**GRID, replications=values // CELLS // VARIABLES), store, progress=False)
        command = [*CVDIST, "explore", store, "--port", "0"]
        process = stack.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        )
        stack.callback(process.terminate)
        self.server, self.tab, self.peak = psutil.Process(process.pid), Tab(browser), 0
        self.walls, self.cpus = [], []
        self.tab.page.goto(process.stdout.readline())
        self.cells = self.tab.plotted(cvdist.summarize(store).optimum("mse").query("n == 60")["mse"])

    def change(self, step):
        before = sum(self.server.cpu_times()[:2])
        self.walls.append(self.tab.page.locator(".at-n input").evaluate(_PRESS, step))
        self.tab.settle()
        time.sleep(0.2)
        self.cpus.append(1000 * (sum(self.server.cpu_times()[:2]) - before))
        self.peak = max(self.peak, self.server.memory_info().rss)

    def click(self):
        """The only view that reads replications."""
        start = time.perf_counter()
        self.tab.page.mouse.click(*self.cells.iloc[2][["left", "top"]])
        while not self.tab.page.get_by_text("cvdist replay").count():
            self.peak = max(self.peak, self.server.memory_info().rss)
            time.sleep(0.01)
        return time.perf_counter() - start


def main():
    print_machine()
    with chromium() as browser, contextlib.ExitStack() as stack:
        subjects = {name: Subject(stack, browser, 10**power) for name, power in (("10⁶", 6), ("10⁸", 8))}
        redraw(subjects, "Curves")
        for name, each in subjects.items():
            report(f"{name} values: click to a cell's replications, first time", f"{each.click():.2f} s")
            each.tab.press("Close")
        redraw(subjects, "Methods")
        for name, each in subjects.items():
            peak = f"{each.peak / 1e6:.0f} MB"
            report(f"{name} values: the server's peak memory", peak, "under 500", each.peak < 500e6)


def redraw(subjects, view):
    for each in subjects.values():
        each.tab.press(view)
        each.tab.settle()
        each.walls, each.cpus = [], []
    for turn in range(CHANGES):  # in turns, so that both meet the same load
        for each in subjects.values():
            each.change(-1 if turn % 2 else 1)
    for name, each in subjects.items():
        wall, cpu = statistics.median(each.walls), statistics.median(each.cpus)
        report(
            f"{name} values: slider step to painted {view}, median", f"{wall:.0f} ms", "aim 400", wall <= 400
        )
        report(f"{name} values: the server's CPU time for that and the words", f"{cpu:.0f} ms")
    small, large = (statistics.median(each.walls) for each in subjects.values())
    at_most(f"{view}: 10⁸ values against 10⁶", large / small, 1.5)


if __name__ == "__main__":
    main()
