"""What may not change in a store, because its values would."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.models.registry import built_in
from cvdist.simulation.recipe import Recipe
from cvdist.store.layout import Facts, Layout
from cvdist.store.manifest import Manifest, library_versions
from cvdist.study.load import Study
from cvdist.study.schema import Experiment, canonical

_REMEDY = "Put it back, or use another store or another name for the experiment."


def check_study(manifest: Manifest, study: Study) -> None:
    if study.seed != manifest.seed:
        raise InputError(
            f"{study.source}: seed is {study.seed}, but the store was made with {manifest.seed}. "
            "Put it back, or use another store."
        )
    for name in study.experiments.keys() & manifest.experiments.keys():
        stored, asked, recipe = manifest.experiments[name], study.experiments[name], study.recipes[name]
        if changes := "; ".join(_changes(stored, asked, recipe)):
            raise InputError(
                f"{study.source}: experiments.{name} differs from the store: {changes}. {_REMEDY}"
            )


def check_streams(manifest: Manifest) -> None:
    """Refuse to add to a store whose random numbers this installation would not repeat."""
    now = streams.sample_draw()
    changed = [kind for kind, values in manifest.sample_draw.items() if not _close(values, now.get(kind, []))]
    if manifest.streams_version != streams.VERSION:
        changed = [f"streams of version {streams.VERSION}, not {manifest.streams_version}"]
    if changed:
        raise InputError(
            f"the random draws differ from the store's ({', '.join(changed)}). {_then(manifest)}"
        )


def check_facts(manifest: Manifest, stored: Facts, now: Facts) -> None:
    if len(stored.candidates) != len(now.candidates):
        raise InputError(f"the candidates were {stored.candidates} and are now {now.candidates}. {_REMEDY}")
    if stored.sample and not _close(stored.sample, now.sample):
        raise InputError(
            "the model now draws other data from the same random stream, or none. A file or a "
            f"library that it uses has changed. {_then(manifest)}"
        )


def _changes(stored: Layout, asked: Experiment, recipe: Recipe) -> Iterator[str]:
    old = stored.settings
    if recipe.code and stored.source_hash:
        if recipe.code.digest != stored.source_hash:
            yield f"the source of the model {asked.model} has changed"
    elif asked.model != old.model:
        yield f"model was {old.model!r} and is now {asked.model!r}"
        return
    if asked.sweep.keys() != old.sweep.keys():
        yield f"the swept parameters were {list(old.sweep)} and are now {list(asked.sweep)}"
    for key in ("candidates", "shuffle", "gap", "keep"):
        yield from _change(key, getattr(old, key), getattr(asked, key))
    for request in stored.requests:
        if "permutation" in request.schemes and "permutation" in asked.schemes:
            yield from _change("permutations", request.permutations, asked.permutations)
            break
    yield from _changed_params(stored, asked, recipe)


def _changed_params(stored: Layout, asked: Experiment, recipe: Recipe) -> Iterator[str]:
    """A data file is known by its content, so it may be moved or renamed."""
    file_keys = () if recipe.code else getattr(built_in(asked.model), "file_parameters", ())
    for key in sorted(stored.settings.params.keys() | asked.params.keys()):
        old, new = stored.settings.params.get(key), asked.params.get(key)
        if key not in file_keys or not isinstance(old, str) or not isinstance(new, str):
            yield from _change(f"params.{key}", old, new)
        elif old != new and stored.file_hashes[old] != recipe.files[new].digest:
            yield f"params.{key} names a file with other content"
    for path, file in recipe.files.items():
        if stored.file_hashes.get(path, file.digest) != file.digest:
            yield f"the content of {path} has changed"


def _change(key: str, old: Any, new: Any) -> Iterator[str]:
    before, after = ("not set" if value is None else canonical(value) for value in (old, new))
    if before != after:
        yield f"{key} was {before} and is now {after}"


def _close(a: list[float], b: list[float]) -> bool:
    """Not equality: another CPU may round a logarithm or a matrix product differently."""
    return len(a) == len(b) and np.allclose(a, b, rtol=1e-7, atol=1e-12)


def _then(manifest: Manifest) -> str:
    then, now = manifest.versions[0], library_versions()
    other = [
        f"{name} {version} (now {now.get(name)})"
        for name, version in then.items()
        if now.get(name) != version
    ]
    return (
        f"The store was made with {', '.join(other)}. Use those, or another store."
        if other
        else "Use another store."
    )
