"""What all the experiments of one store must have in common: its seed, its random numbers and its folder."""

import re
import sys

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.store.manifest import library_versions
from cvdist.store.records import Manifest
from cvdist.study.load import Study

_DEVICES = re.compile(r"(aux|con|nul|prn|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def check_seed(manifest: Manifest, study: Study) -> None:
    if study.seed != manifest.seed:
        raise InputError(
            f"{study.source}: seed is {study.seed}, but the store was made with {manifest.seed}. "
            "Put it back, or use another store."
        )


def check_streams(manifest: Manifest) -> None:
    """Refuse to add to a store whose random numbers this installation would not repeat."""
    changed = changed_streams(manifest)
    if changed:
        raise InputError(
            f"the random draws differ from the store's ({', '.join(changed)}). {_how_to_match(manifest)}"
        )


def changed_streams(manifest: Manifest) -> list[str]:
    if manifest.streams_version != streams.VERSION:
        return [f"streams of version {streams.VERSION}, not {manifest.streams_version}"]
    now = streams.sample_draw()
    return [kind for kind, values in manifest.sample_draw.items() if not close(values, now.get(kind, []))]


def check_names(stored: list[str], study: Study) -> None:
    """Refuse a name of an experiment or a swept parameter that could not be a folder on some disk."""
    new = [name for name in study.experiments if name not in stored]
    for names in ([*stored, *new], *(study.experiments[name].sweep for name in new)):
        first: dict[str, str] = {}
        for name in names:
            other = first.setdefault(name.casefold(), name)
            if other != name and name not in stored:
                raise InputError(f"{other!r} and {name!r} would share a folder on some disks. Rename one.")
            if sys.platform == "win32" and _DEVICES.fullmatch(name):
                raise InputError(
                    f"Windows keeps the name {name!r} for itself, so it cannot be a folder. Rename it."
                )


def close(a: list[float], b: list[float]) -> bool:
    """Tell whether numbers agree, allowing for another CPU's rounding."""
    return len(a) == len(b) and np.allclose(a, b, rtol=1e-7, atol=1e-12)


def _how_to_match(manifest: Manifest) -> str:
    now = library_versions()
    others = [
        f"{name} {version} (now {now.get(name)})"
        for name, version in manifest.versions[0].items()
        if now.get(name) != version
    ]
    if not others:
        return "Use another store."
    return f"The store was made with {', '.join(others)}. Use those, or another store."
