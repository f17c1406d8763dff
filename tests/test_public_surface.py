"""fixtures/public.txt lists every public name, argument, flag and key, so that a change shows in a diff.

`python -m tests.test_public_surface` writes it again.
"""

import inspect
import pkgutil

import cvdist
from cvdist.cli import COMMANDS, build_app
from cvdist.models.registry import parameters
from cvdist.runner.jobs.profile import Profile
from cvdist.schemes.registry import SCHEMES
from cvdist.simulation.outputs import OUTPUTS
from cvdist.sources.registry import SOURCES
from cvdist.statistics.definitions import STATISTICS
from cvdist.study.schema import Experiment, StudyFile, Until
from tests.support import ROOT

LISTING = ROOT / "tests/fixtures/public.txt"
RESULTS = [
    "advice.answers:Advice",
    "advice.answers:Answer",
    "advice.answers:ErrorBar",
    "advice.answers:Split",
    "store.verify:Verification",
    "runner.check:Finding",
    "runner.jobs.shares:ClusterCost",
    "runner.jobs.submit:Submission",
    "runner.plan:Cost",
    "runner.plan:Plan",
    "runner.replay:Replay",
    "runner.status:Counts",
    "runner.status:Status",
    "statistics.summary:About",
    "viz.explorer.server:Explorer",
]


def arguments(name, function):
    """A line for each, so that adding one changes no other line."""
    yield name
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else f"{position}: "
        default = "" if each.default is each.empty else f"={each.default!r}"
        if each.name != "self":
            yield f"{name}({place}{each.name}{default})"


def members(cls):
    fields = [name for base in reversed(cls.__mro__) for name in inspect.get_annotations(base)]
    for name in dict.fromkeys(name for name in (*fields, *vars(cls)) if not name.startswith("_")):
        is_method = inspect.isfunction(method := getattr(cls, name, None))
        yield from arguments(f"{cls.__name__}.{name}", method) if is_method else [f"{cls.__name__}.{name}"]


def exports(module, prefix):
    for name in dir(module) if module is cvdist else module.__all__:  # its __all__ lacks the estimators
        each = getattr(module, name)
        if inspect.ismodule(each):
            yield from exports(each, f"{prefix}.{name}")
        elif inspect.isfunction(each) or each is cvdist.EstimatorModel:
            yield from arguments(f"{prefix}.{name}", each)
        else:
            yield f"{prefix}.{name}"


def surface():
    yield from exports(cvdist, "cvdist")
    results = (pkgutil.resolve_name(f"cvdist.{each}") for each in RESULTS)
    for cls in (cvdist.Summary, cvdist.EstimatorModel, *results):
        yield from members(cls)
    app = build_app()
    for command in COMMANDS:
        for each in app[command].assemble_argument_collection(default_parameter=app.default_parameter):
            yield from (f"cvdist {command} {name}" for name in each.names)
    for schema in (StudyFile, Experiment, Until, Profile):
        for key, field in schema.model_fields.items():
            yield f"{schema.__name__} key {key}" + ("" if field.is_required() else f"={field.default!r}")
    for model in SOURCES:
        for each in parameters(model).values():
            yield f"model {model} {each.name}" + ("" if each.default is each.empty else f"={each.default!r}")
    yield from (f"statistic {name}" for name in STATISTICS)
    yield from (f"output {name}" for name in OUTPUTS)
    for name, scheme in SCHEMES.items():
        yield from (f"scheme {name} {option}".strip() for option in ("", *scheme.options))
        yield from (f"scheme {name} interval={interval}" for interval in scheme.intervals)


def test_the_listing_is_current():
    listed = set(LISTING.read_text("utf-8").splitlines())
    assert set(surface()) == listed, "if the change is meant, run `python -m tests.test_public_surface`"


if __name__ == "__main__":
    LISTING.write_text("".join(f"{line}\n" for line in sorted(set(surface()))), "utf-8")
