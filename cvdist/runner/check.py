"""Checking a user's model before it is trusted with a study."""

import functools
from dataclasses import dataclass
from pathlib import Path

from cvdist import streams
from cvdist.errors import InputError
from cvdist.models.batch import Batch
from cvdist.simulation.contract import CHECKS, Broken, Build, NotApplicable
from cvdist.simulation.failures import FAILURES
from cvdist.simulation.recipe import Recipe
from cvdist.simulation.usercode import read_code
from cvdist.study.cells import cells_at, points_of, splittings_of
from cvdist.study.load import StudyLike, load_study, located
from cvdist.study.schema import Experiment

_ROWS = 40


@dataclass(frozen=True)
class Finding:
    model: str
    check: str
    passed: bool | None  # None where the check does not apply
    detail: str


def check(model: StudyLike | type) -> list[Finding]:
    """Test a model against the protocol, in this process.

    `model` is a class, "file.py:Name" or "package.module:Name", which is tried with its defaults on 40
    rows. Or it is a study, whose experiments are each tried at their first n and swept point.
    """
    if isinstance(model, type):
        model = {"replications": 1, "experiments": {model.__name__.strip("_"): {"model": model, "n": _ROWS}}}
    if isinstance(model, str) and ":" in model and model.rpartition(":")[2].isidentifier():
        experiment = Experiment(model=model, n=[_ROWS], replications=1)
        return _findings(model, experiment, Recipe(model, code=read_code(model, Path.cwd())))
    if str(model).endswith(".py"):
        raise InputError(f"name the model's class as well: {model}:Name")
    study = load_study(model)
    findings = []
    for name, experiment in study.experiments.items():
        with located(study.source, name):
            findings += _findings(name, experiment, study.recipes[name])
    return findings


def _findings(name: str, experiment: Experiment, recipe: Recipe) -> list[Finding]:
    build = functools.partial(recipe.build, next(points_of(experiment)))
    build()
    n = experiment.n[0]
    every_scheme = {"gamma": ["1/4", "1/2", "2/3"], "schemes": ["holdout", "kfold", "permutation"]}
    cells = cells_at(experiment.model_copy(update=every_scheme | {"permutations": 3, "gap": 0}), n).existing
    batch = Batch(0, n, range(3), splittings_of(cells), experiment.shuffle, code=recipe.parts)
    findings: list[Finding] = []
    for title in CHECKS:
        if findings and not findings[0].passed:
            break  # the other checks would only repeat it
        findings.append(Finding(name, title, *_outcome(title, recipe, build, batch)))
    return findings


def _outcome(title: str, recipe: Recipe, build: Build, batch: Batch) -> tuple[bool | None, str]:
    try:
        with streams.global_generators_kept():
            return True, CHECKS[title](build, batch)
    except NotApplicable as reason:
        return None, str(reason)
    except (Broken, InputError) as fault:
        return False, str(fault)
    except FAILURES as error:
        return False, recipe.describe(error)
