"""What may not change in a store, because its values would."""

import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.runner.work.request import uses_of
from cvdist.simulation.recipe import COMPILED, SCIKIT_LEARN, Recipe
from cvdist.store.manifest import library_versions
from cvdist.store.records import Layout, Manifest
from cvdist.study.load import Study
from cvdist.study.schema import Experiment
from cvdist.study.values import canonical

_DEVICES = re.compile(r"(aux|con|nul|prn|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_REMEDY = (
    "Put it back (`cvdist show STORE` tells how it was), or give the experiment another name, or run the "
    "study into a new store with --reuse STORE, which takes whatever still holds."
)


def check_seed(manifest: Manifest, study: Study) -> None:
    if study.seed != manifest.seed:
        raise InputError(
            f"{study.source}: seed is {study.seed}, but the store was made with {manifest.seed}. "
            "Put it back, or use another store."
        )


def check_design(stored: Layout, asked: Experiment, recipe: Recipe) -> None:
    """All but the model and its parameters, whose edits may be harmless."""
    if changes := list(_changes(stored, asked, recipe)):
        raise refusal(changes)


def refusal(changes: list[str], finding: str = "", diff: str = "", remedy: str = "") -> InputError:
    text = f"it differs from the store: {'; '.join(changes)}. {finding}".rstrip()
    return InputError(text + (f"\n\n{diff}\n" if diff else " ") + (remedy or _REMEDY))


def check_streams(manifest: Manifest) -> None:
    """Refuse to add to a store whose random numbers this installation would not repeat."""
    if changed := changed_streams(manifest):
        raise InputError(
            f"the random draws differ from the store's ({', '.join(changed)}). {_then(manifest)}"
        )


def changed_streams(manifest: Manifest) -> list[str]:
    if manifest.streams_version != streams.VERSION:
        return [f"streams of version {streams.VERSION}, not {manifest.streams_version}"]
    now = streams.sample_draw()
    return [kind for kind, values in manifest.sample_draw.items() if not close(values, now.get(kind, []))]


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


def _changes(stored: Layout, asked: Experiment, recipe: Recipe) -> Iterator[str]:
    old = stored.settings
    if asked.model != old.model and not (recipe.code and stored.source_hash):
        yield f"model was {old.model!r} and is now {asked.model!r}"
        return
    if asked.swept.keys() != stored.axes.sweep.keys():
        yield f"the swept parameters were {list(stored.axes.sweep)} and are now {list(asked.swept)}"
    inner = asked.inner_entry.options if asked.inner_entry else None
    used = uses_of([*stored.schemes.values(), old.inner or {}]) & uses_of(
        [*(e.options for e in asked.entries), inner or {}]
    )
    for key in ("shuffle", "gap", "keep", *sorted(used)):
        yield from change(key, getattr(old, key), getattr(asked, key))
    yield from change("inner", old.inner, inner)
    for entry in asked.entries:
        yield from change(
            f"the scheme {entry.label}", stored.schemes.get(entry.label, entry.options), entry.options
        )
    for key, values in asked.named.items():
        for name, value in values.items():
            was = stored.named.get(key, {}).get(
                name, name if name in stored.axes.sweep.get(key, []) else value
            )
            yield from change(f"sweep.{key}.{name}", was, value)
    for key in stored.named.keys() & asked.sweep.keys() - asked.named.keys():
        for name in (
            each for each in asked.sweep[key] if isinstance(each, str) and each in stored.named[key]
        ):
            yield from change(f"sweep.{key}.{name}", stored.named[key][name], name)
    if asked.engine == SCIKIT_LEARN and COMPILED in stored.engines.values():
        yield f"engine was {COMPILED} and is now {SCIKIT_LEARN}"


def change(key: str, old: Any, new: Any) -> Iterator[str]:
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
