"""The manifest: everything that the store records about itself. All other metadata follows from it."""

import hashlib
import importlib.metadata
import json
import os
import platform
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cvdist.errors import InputError, RunError
from cvdist.store.layout import Layout, Record
from cvdist.study.schema import Name
from cvdist.version import __version__

FORMAT_VERSION = 1
LEDGER = "_ledger"
COPIES = (f"{LEDGER}/manifest.json", "zarr.json")  # in the order in which they are written, and trusted

StoreLike = str | os.PathLike[str]

_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas", "zarr", "distributed")


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    streams_version: int
    sample_draw: dict[str, list[float]]
    versions: list[dict[str, str]]  # one for each set of libraries that has added to the store
    seed: int
    experiments: dict[Name, Layout]

    def document(self) -> bytes:
        """The root group's zarr.json."""
        attributes = self.model_dump(mode="json")
        attributes["hash"] = _hash(attributes)
        return json.dumps(
            {"zarr_format": 3, "node_type": "group", "attributes": attributes}, indent=1
        ).encode()


def library_versions() -> dict[str, str]:
    versions = {"cvdist": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            versions[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            continue
    return versions


def read_manifest(root: Path) -> Manifest:
    if not root.exists():
        raise InputError(f"there is no store at {root}. `cvdist run STUDY -o STORE` makes one.")
    if (manifest := find_manifest(root)) is None:
        raise InputError(f"{root} holds no results yet. `cvdist run STUDY -o STORE` fills it.")
    return manifest


def find_manifest(root: Path) -> Manifest | None:
    """The store's manifest, or None where a store may be created."""
    if not root.exists():
        return None
    if not root.is_dir():
        raise InputError(f"{root} is a file, and a store is a folder. Choose another path.")
    names = {entry.name for entry in root.iterdir()} - _CLUTTER  # first: a store may be coming into being
    copies = [_attributes(root / name) for name in COPIES]
    for name, attributes in zip(COPIES, copies, strict=True):
        _refuse_newer(root / name, attributes)
    for attributes in copies:
        if attributes.pop("hash", None) == _hash(attributes):
            try:
                return Manifest.model_validate(attributes)
            except ValidationError:
                continue
    if names <= {LEDGER} and not (root / COPIES[0]).exists():
        return None
    if LEDGER in names or "streams_version" in copies[1]:
        raise RunError(
            f"{root}: both {COPIES[1]} and its copy {COPIES[0]} are damaged or missing. "
            "Restore either from a backup, or run the study into a new store."
        )
    raise InputError(f"{root} is not a cvdist store: it holds {min(names)!r}. Name a store or a new folder.")


def _attributes(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())["attributes"])
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return {}


def _refuse_newer(path: Path, attributes: dict[str, Any]) -> None:
    version = attributes.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION and "streams_version" in attributes:
        raise InputError(
            f"{path} is of store format {version}, which is newer than format {FORMAT_VERSION} of cvdist "
            f"{__version__}. Upgrade cvdist. If no newer cvdist wrote it, the file is damaged: delete it, "
            "and `cvdist run` restores it."
        )


def _hash(attributes: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(attributes).encode()).hexdigest()
