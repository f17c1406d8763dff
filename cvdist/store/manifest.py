"""Finding a store's manifest, whatever its format, and committing a new one."""

import contextlib
import importlib.metadata
import json
import platform
from collections.abc import Iterable
from typing import Any

from cvdist.errors import InputError, RunError
from cvdist.store import format1
from cvdist.store.backends import Backend, StoreLike, Writer, backend_at
from cvdist.store.ledger import Ledger
from cvdist.store.metadata import group_attributes, metadata_files
from cvdist.store.records import COPIES, FORMAT_VERSION, LEDGER, Manifest, hash_of
from cvdist.version import __version__

_CLUTTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas", "zarr", "distributed")


def library_versions(others: Iterable[str] = ()) -> dict[str, str]:
    versions = {"cvdist": __version__, "python": platform.python_version()}
    for name in (*_LIBRARIES, *sorted(set(others) - versions.keys())):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            versions[name] = importlib.metadata.version(name)
    return versions


def read_manifest(store: StoreLike | Backend) -> Manifest:
    backend = backend_at(store)
    manifest = find_manifest(backend)
    if manifest:
        return manifest
    if backend.list("") or (backend.local and backend.local.exists()):
        raise InputError(f"{backend} holds no results yet. `cvdist run STUDY -o STORE` fills it.")
    raise InputError(f"there is no store at {backend}. `cvdist run STUDY -o STORE` makes one.")


def find_manifest(backend: Backend) -> Manifest | None:
    """Read the store's manifest, or give None where a store may be created."""
    names = (
        set(backend.list("")) - _CLUTTER
    )  # before any file is read, since a store may be coming into being
    if not names:
        return None
    contents = [backend.get(name) for name in COPIES]
    copies = [_attributes(content) for content in contents]
    for name, attributes in zip(COPIES, copies, strict=True):
        _refuse_newer(f"{backend}/{name}", attributes)
    for attributes in copies:
        if attributes.pop("hash", None) == hash_of(attributes):
            with contextlib.suppress(ValueError, LookupError, TypeError):
                return _manifest_of(attributes)
    if names <= {LEDGER} and contents[0] is None:
        return None
    if LEDGER in names or "streams_version" in copies[1]:
        raise RunError(
            f"{backend}: both {COPIES[1]} and its copy {COPIES[0]} are damaged or missing. "
            "Restore either from a backup, or run the study into a new store."
        )
    raise InputError(
        f"{backend} is not a cvdist store: it holds {min(names)!r}. Name a store or a new folder."
    )


def ledger_of(store: StoreLike | Backend, manifest: Manifest) -> Ledger:
    backend = backend_at(store)
    return format1.OldLedger(backend, manifest) if manifest.format_version == 1 else Ledger(backend)


def outdated_files(backend: Backend, manifest: Manifest) -> dict[str, bytes]:
    """Find the metadata files that differ from what the manifest stands for, with their right content."""
    older = {1: format1.group_attributes, 2: _attributes_in_format_2}
    attributes = older.get(manifest.format_version, group_attributes)
    files = metadata_files(manifest, attributes)
    return {path: due for path, due in files.items() if backend.get(path) != due}


def write_manifest(writer: Writer, stored: Manifest | None, manifest: Manifest) -> Manifest:
    """Make the store what the manifest says, in today's format. One file commits that, so a kill is safe."""
    older = []
    if stored:
        is_old = stored.format_version == 1
        older = format1.convert_marks(writer, stored) if is_old else format1.leftovers(writer.backend, stored)
    manifest = manifest.model_copy(update={"format_version": FORMAT_VERSION, "original": None})
    files = outdated_files(writer.backend, manifest)
    if COPIES[0] in files:
        writer.write({COPIES[0]: files.pop(COPIES[0])})
    if files:
        writer.write(files)
    if older:
        writer.delete(older)
    return manifest


def _manifest_of(attributes: dict[str, Any]) -> Manifest:
    """Read any format. An older one keeps its own document until the store is added to."""
    if attributes["format_version"] == 1:
        return format1.manifest_of(attributes)
    if attributes["format_version"] == 2:
        return Manifest.model_validate(attributes | {"original": attributes})
    return Manifest.model_validate(attributes)


def _attributes_in_format_2(manifest: Manifest, name: str) -> dict[str, Any]:
    """Give a group's attributes as format 2 wrote them, so that its files are not taken for damaged."""
    today = group_attributes(manifest, name)
    today["fast_path"] = set(today["paths"].values()) != {"plain"}
    keys = ("model", "keep", "schemes", "candidates", "estimated", "fast_path", "paths", "engines")
    return {key: today[key] for key in keys}


def _attributes(content: bytes | None) -> dict[str, Any]:
    try:
        return dict(json.loads(content or b"")["attributes"])
    except (ValueError, KeyError, TypeError):
        return {}


def _refuse_newer(path: str, attributes: dict[str, Any]) -> None:
    version = attributes.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION and "streams_version" in attributes:
        raise InputError(
            f"{path} is of store format {version}, which is newer than format {FORMAT_VERSION} of cvdist "
            f"{__version__}. Upgrade cvdist. If no newer cvdist wrote it, the file is damaged: delete it, "
            "and `cvdist run` restores it."
        )
