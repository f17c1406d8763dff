"""What may not change in a store, because its values would."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.models.registry import built_in
from cvdist.runner.work.request import uses_of
from cvdist.simulation.recipe import COMPILED, SCIKIT_LEARN, Recipe
from cvdist.store.manifest import library_versions
from cvdist.store.records import Layout, Manifest
from cvdist.study.load import Study
from cvdist.study.schema import Experiment
from cvdist.study.values import canonical

_DEVICES = re.compile(r"(aux|con|nul|prn|com\d|lpt\d)(\..*)?", re.IGNORECASE)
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
    changed = [kind for kind, values in manifest.sample_draw.items() if not close(values, now.get(kind, []))]
    if manifest.streams_version != streams.VERSION:
        changed = [f"streams of version {streams.VERSION}, not {manifest.streams_version}"]
    if changed:
        raise InputError(
            f"the random draws differ from the store's ({', '.join(changed)}). {_then(manifest)}"
        )


def check_names(stored: list[str], study: Study) -> None:
    """Experiments and swept parameters are folders, and some disks know no letter case."""
    new = [name for name in study.experiments if name not in stored]
    for names in ([*stored, *new], *(study.experiments[name].sweep for name in new)):
        first: dict[str, str] = {}
        for name in names:
            if (other := first.setdefault(name.casefold(), name)) != name and name not in stored:
                raise InputError(f"{other!r} and {name!r} would share a folder on some disks. Rename one.")
            if sys.platform == "win32" and _DEVICES.fullmatch(name):
                raise InputError(
                    f"Windows keeps the name {name!r} for itself, so it cannot be a folder. Rename it."
                )


def other_numbers(manifest: Manifest, how: str) -> InputError:
    return InputError(f"{how}. A file or a library that it uses has changed. {_then(manifest)}")


def _changes(stored: Layout, asked: Experiment, recipe: Recipe) -> Iterator[str]:
    old = stored.settings
    if recipe.code and stored.source_hash:
        if recipe.code.digest != stored.source_hash:
            yield f"the source of the model {asked.model} has changed"
    elif asked.model != old.model:
        yield f"model was {old.model!r} and is now {asked.model!r}"
        return
    if asked.swept.keys() != stored.axes.sweep.keys():
        yield f"the swept parameters were {list(stored.axes.sweep)} and are now {list(asked.swept)}"
    inner = asked.inner_entry.options if asked.inner_entry else None
    used = uses_of([*stored.schemes.values(), old.inner or {}]) & uses_of(
        [*(e.options for e in asked.entries), inner or {}]
    )
    for key in ("candidates", "shuffle", "gap", "keep", *sorted(used)):
        yield from _change(key, getattr(old, key), getattr(asked, key))
    yield from _change("inner", old.inner, inner)
    for entry in asked.entries:
        yield from _change(
            f"the scheme {entry.label}", stored.schemes.get(entry.label, entry.options), entry.options
        )
    for key, values in asked.named.items():
        for name, value in values.items():
            was = stored.named.get(key, {}).get(
                name, name if name in stored.axes.sweep.get(key, []) else value
            )
            yield from _change(f"sweep.{key}.{name}", was, value)
    for key in stored.named.keys() & asked.sweep.keys() - asked.named.keys():
        for name in (
            each for each in asked.sweep[key] if isinstance(each, str) and each in stored.named[key]
        ):
            yield from _change(f"sweep.{key}.{name}", stored.named[key][name], name)
    if asked.engine == SCIKIT_LEARN and COMPILED in stored.engines.values():
        yield f"engine was {COMPILED} and is now {SCIKIT_LEARN}"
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
    for path, digest in recipe.digests.items():
        if stored.file_hashes.get(path, digest) != digest:
            yield f"the content of {path} has changed"


def _change(key: str, old: Any, new: Any) -> Iterator[str]:
    before, after = ("not set" if value is None else canonical(value) for value in (old, new))
    if before != after:
        yield f"{key} was {before} and is now {after}"


def close(a: list[float], b: list[float]) -> bool:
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
