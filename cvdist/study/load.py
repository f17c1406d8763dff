"""From a file or a mapping to a checked study."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cvdist.errors import InputError, unknown
from cvdist.learners.engines import COMPILED
from cvdist.models.registry import source_class
from cvdist.paths import resolved
from cvdist.simulation.recipe import METRIC, REFERENCE, DataFile, Recipe, with_objects
from cvdist.simulation.usercode import Code, read_code
from cvdist.study.capture.objects import Codes
from cvdist.study.capture.table import plain_table
from cvdist.study.files import read_toml, validate
from cvdist.study.kinds import Replications
from cvdist.study.schema import Experiment, StudyFile
from cvdist.study.values import with_nones

StudyLike = str | os.PathLike[str] | Mapping[str, Any]

_FILE = re.compile(r".+\.py:\s*\w+")


@dataclass(frozen=True)
class Study:
    """A checked study, with the recipe that builds each experiment's model."""

    source: str  # its file, for messages
    seed: int
    experiments: dict[str, Experiment]
    recipes: dict[str, Recipe]

    def only(self, names: Iterable[str]) -> "Study":
        return replace(self, experiments={name: self.experiments[name] for name in names})


def load_study(
    study: StudyLike,
    replications: int | None = None,
    only: str | Sequence[str] | None = None,
    *,
    default_replications: int | None = None,
) -> Study:
    """Read a study file, or a mapping with its keys. No code of the user's is run.

    `replications` replaces every experiment's own count, and `only` names the experiments to keep. A
    mapping's paths start at the working folder.
    """
    if isinstance(study, Mapping):
        source = "study"
        folder = Path.cwd()
        table, codes = plain_table(study)
    else:
        path = resolved(study)
        source = str(study)
        folder = path.parent
        table = read_toml(path)
        codes = {}
    replaced = {} if replications is None else _set_replications(table, replications)
    if default_replications is not None:
        table.setdefault("replications", default_replications)
    parsed = validate(StudyFile, {key: with_nones(each) for key, each in table.items()}, source)
    names = [only] if isinstance(only, str) else only or parsed.experiments
    for name in names:
        if name not in parsed.experiments:
            raise InputError(f"{source}: {unknown('experiment', name, parsed.experiments)}")
    experiments = {name: each for name, each in parsed.experiments.items() if name in names}
    for name in experiments.keys() & replaced.keys():
        experiments[name] = experiments[name].as_trial_of(replaced[name])
    recipes = {}
    for name, experiment in experiments.items():
        with located(source, name):
            recipes[name] = _recipe(experiment, folder, codes.get(name, {}))
    return Study(source, parsed.seed, experiments, recipes)


@contextlib.contextmanager
def located(source: str, experiment: str) -> Iterator[None]:
    """Start any InputError with the file and the experiment."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: experiments.{experiment}: {error}") from error.__cause__


def _set_replications(table: dict[str, Any], replications: int) -> dict[str, int]:
    """Replace every count of replications. Returns those that the experiments had."""
    shared = table.get("replications")
    table["replications"] = replications
    experiments = table.get("experiments")
    if not isinstance(experiments, dict):
        return {}
    replaced = {}
    for name, experiment in experiments.items():
        if isinstance(experiment, dict):
            own = experiment.pop("replications", shared)
            with contextlib.suppress(ValidationError):  # none was given, or it is not needed now
                replaced[name] = TypeAdapter(Replications).validate_python(own)
    return replaced


def _recipe(experiment: Experiment, folder: Path, captured: Codes) -> Recipe:
    """Gather the code and the data files that an experiment names."""

    def read(reference: str) -> Code:
        return captured.get(reference) or read_code(reference, folder)

    code = read(experiment.model) if ":" in experiment.model else None
    parameters = code.file_parameters if code else source_class(experiment.model).file_parameters
    paths = [path for name in parameters for path in _texts(experiment, name)]
    return Recipe(
        experiment.model,
        experiment.params,
        experiment.candidates,
        code,
        files={path: DataFile.at(resolved(path, folder)) for path in paths},
        parts={each: read(each) for each in _references(experiment, is_built_in=code is None)},
        named=experiment.named,
        is_nested=experiment.inner is not None,
        compare=experiment.compare,
        engine=experiment.engine or COMPILED,
        has_rules=experiment.select is not None,
        has_metrics=experiment.metrics is not None,
    )


def _references(experiment: Experiment, is_built_in: bool) -> list[str]:
    """List the losses, splitters and other objects that an experiment takes from the user's code."""
    splitters = [entry.options.get("splitter", "") for entry in experiment.all_entries]
    form = REFERENCE if is_built_in else _FILE  # a class of the user's may mean anything by its `loss`
    references = [text for text in (*_texts(experiment, "loss"), *splitters) if form.fullmatch(text)]
    for value in _values(experiment, "record") if is_built_in else ():
        listed = value if isinstance(value, list) else [value]
        references += [text for text in listed if isinstance(text, str) and form.fullmatch(text)]
    swept = [_values(experiment, name) for name in experiment.sweep]
    if experiment.metrics:
        entries = list(experiment.named[METRIC].values())
        references += [each[METRIC] for each in entries if REFERENCE.fullmatch(each[METRIC])]
        with_objects(entries, references.append)
    with_objects([*experiment.params.values(), experiment.candidates, swept], references.append)
    return references


def _values(experiment: Experiment, parameter: str) -> list[object]:
    """List the values that a parameter takes, whether it is fixed or swept."""
    found = experiment.sweep.get(parameter, [experiment.params.get(parameter)])
    return list(found.values() if isinstance(found, dict) else found)


def _texts(experiment: Experiment, parameter: str) -> list[str]:
    return [value for value in _values(experiment, parameter) if isinstance(value, str)]
