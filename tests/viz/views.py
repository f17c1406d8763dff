"""What a page would show at an address, without a browser."""

from cvdist.viz.view.choices import Choices
from cvdist.viz.view.display import Display
from cvdist.viz.view.navigation import changed
from cvdist.viz.view.view import View


def shown(summary, address=""):
    return Display(Choices(summary, View.of(address)))


def answer(summary, address=""):
    (found,) = shown(summary, address).answers().values()
    return found


def every_view(summary, experiment):
    first = Choices(summary, View(experiment))
    for question in first.questions:
        asked = changed(first, question=question.key)
        for plot in question.plots:
            yield Display(changed(asked, plot=plot))


def dots(scene):
    """A panel's marks, from the top down."""
    return scene.cells().sort_values("y", ascending=False)
