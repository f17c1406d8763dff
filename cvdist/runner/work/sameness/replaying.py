"""The verdict for a use of a store that cannot check or record a change, such as a replay."""

from dataclasses import replace

from cvdist.errors import InputError
from cvdist.runner.work.request import with_engine_of
from cvdist.runner.work.sameness.fingerprint import Fingerprint
from cvdist.runner.work.sameness.verdict import compare
from cvdist.simulation.recipe import Recipe
from cvdist.store.records import Layout
from cvdist.study.cells import points_of
from cvdist.study.schema import Experiment


def check_not_outdated(name: str, layout: Layout, scheme: str) -> None:
    """Refuse a scheme that this release would compute otherwise."""
    then = Fingerprint.of_store(layout)
    if any(scheme in each.schemes for each in then.corrections):
        release = layout.facts.versions.get("cvdist", "as it was then")
        raise InputError(
            f"{name} cannot be replayed: {compare(then, then).explanation()} Replay it with the cvdist that "
            f"computed it ({release}), or run its study into a new store and replay that."
        )


def check_unedited(layout: Layout, experiment: Experiment, recipe: Recipe) -> None:
    """Refuse a study that is not the store's. The model is built in this process."""
    defaults = recipe.defaults([next(points_of(experiment))])
    now = Fingerprint.of_study(experiment, with_engine_of(layout, recipe), defaults)
    verdict = compare(
        replace(Fingerprint.of_store(layout), corrections=[]), now
    )  # those are judged by scheme
    if not verdict.still_stands:
        remedy = "`cvdist show STORE -o FOLDER` writes the store's own study."
        raise replace(verdict, remedy=remedy).refusal()
