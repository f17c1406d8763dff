"""From a file or a mapping to a checked study."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cvdist.errors import InputError, unknown
from cvdist.models.registry import built_in
from cvdist.paths import resolved
from cvdist.simulation.recipe import COMPILED, REFERENCE, DataFile, Recipe, with_objects
from cvdist.simulation.usercode import Code, read_code
from cvdist.study.capture import plain_table
from cvdist.study.capture.objects import Codes
from cvdist.study.files import read_toml, validate
from cvdist.study.schema import Experiment, StudyFile
from cvdist.study.values import with_nones

StudyLike = str | os.PathLike[str] | Mapping[str, Any]

_FILE = re.compile(r".+\.py:\s*\w+")


@dataclass(frozen=True)
class Study:
    source: str
    seed: int
    experiments: dict[str, Experiment]
    recipes: dict[str, Recipe]

    def only(self, names: Iterable[str]) -> "Study":
        return replace(self, experiments={name: self.experiments[name] for name in names})


def load_study(
    study: StudyLike, replications: int | None = None, only: str | Sequence[str] | None = None
) -> Study:
    """Read a study file, or a mapping with its keys. No code of the user's is run.

    `replications` replaces every experiment's own count, and `only` names the experiments to keep. A
    mapping's paths start at the working folder.
    """
    if isinstance(study, Mapping):
        source, folder, (table, codes) = "study", Path.cwd(), plain_table(study)
    else:
        path = resolved(study)
        source, folder, table, codes = str(study), path.parent, read_toml(path), {}
    if replications is not None:
        _set_replications(table, replications)
    parsed = validate(StudyFile, {key: with_nones(each) for key, each in table.items()}, source)
    names = [only] if isinstance(only, str) else only or parsed.experiments
    for name in (each for each in names if each not in parsed.experiments):
        raise InputError(f"{source}: {unknown('experiment', name, parsed.experiments)}")
    experiments, recipes = {name: each for name, each in parsed.experiments.items() if name in names}, {}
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


def _set_replications(table: dict[str, Any], replications: int) -> None:
    table["replications"] = replications
    if isinstance(experiments := table.get("experiments"), dict):
        for experiment in experiments.values():
            if isinstance(experiment, dict):
                experiment.pop("replications", None)


def _recipe(experiment: Experiment, folder: Path, captured: Codes) -> Recipe:
    def read(reference: str) -> Code:
        return captured.get(reference) or read_code(reference, folder)

    def values(name: str) -> list[Any]:
        found = experiment.sweep.get(name, [experiment.params.get(name)])
        return [
            each for each in (found.values() if isinstance(found, dict) else found) if isinstance(each, str)
        ]

    code = read(experiment.model) if ":" in experiment.model else None
    paths = code.file_parameters if code else getattr(built_in(experiment.model), "file_parameters", ())
    entries = filter(None, [*experiment.entries, experiment.inner_entry])
    references = [*values("loss"), *(entry.options.get("splitter", "") for entry in entries)]
    form = _FILE if code else REFERENCE  # a class of the user's may mean anything by its `loss`
    references = list(filter(form.fullmatch, references))
    swept = [list(each.values()) if isinstance(each, dict) else each for each in experiment.sweep.values()]
    with_objects([*experiment.params.values(), experiment.candidates, swept], references.append)
    return Recipe(
        experiment.model,
        experiment.params,
        experiment.candidates,
        code,
        files={path: DataFile.at(resolved(path, folder)) for name in paths for path in values(name)},
        parts={each: read(each) for each in references},
        named=experiment.named,
        is_nested=experiment.inner is not None,
        engine=experiment.engine or COMPILED,
    )
