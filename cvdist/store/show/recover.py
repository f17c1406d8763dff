"""The study that made a store, and its sources. They are only ever handled as text."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from cvdist.errors import InputError, unknown
from cvdist.paths import resolved
from cvdist.store.backends import StoreLike
from cvdist.store.manifest import read_manifest
from cvdist.store.records import Layout, Program
from cvdist.store.show.text import study_text
from cvdist.store.show.union import experiment_of
from cvdist.study.values import NONE, exact

STUDY = "study.toml"
CHANGES = "changes.diff"
_PART = re.compile(r"\w[\w .+=,()-]*")  # of a path, on any system


def show(
    store: StoreLike,
    output: str | os.PathLike[str] | None = None,
    *,
    experiment: str | Sequence[str] | None = None,
) -> str:
    """The text of a study file that gives the store's results, with what else is known of them as comments.

    With the folder `output`, it is also written there as study.toml, beside the source of the users' code.
    A file that is there with other content is an error. Nothing from the store is run.
    """
    manifest = read_manifest(store)
    names = [experiment] if isinstance(experiment, str) else experiment or list(manifest.experiments)
    for name in (each for each in names if each not in manifest.experiments):
        raise InputError(unknown("experiment", name, manifest.experiments))
    tables = {}
    files: dict[str, str] = {}
    for name in names:
        layout = manifest.experiments[name]
        table = experiment_of(layout)
        moved = _placed(name, layout, exact(table), files) if output is not None else {}
        tables[name] = _as_toml_can(table, moved)
    text = study_text(manifest, tables)
    if output is not None:
        changes = [(name, each) for name in names for each in manifest.experiments[name].changes if each.diff]
        diffs = "".join(
            f"{name}, {each.date}: {'; '.join(each.what)}\n{each.diff}\n" for name, each in changes
        )
        _write(resolved(output), files | {STUDY: text} | ({CHANGES: diffs} if diffs else {}))
    return text


def _placed(name: str, layout: Layout, used: str, files: dict[str, str]) -> dict[str, str]:
    """Add an experiment's sources to the files. Returns the references by which they are found there."""
    moved: dict[str, str] = {}
    for reference, program in layout.sources.items():
        if exact(reference) not in used:
            continue
        where = reference.rpartition(":")[0].strip().replace("\\", "/")
        if not all(_is_inside(path) and path.endswith(".py") for path in program.files):
            raise InputError(f"{name}: the store gives {reference} a file name that is not safe to write.")
        own = str(PurePosixPath(where).parent) if _is_inside(where) else "."
        folders = [own, name, f"{name}/{len(moved)}"] if where.endswith(".py") else ["."]
        folder = _add(files, program, folders)
        if folder is None:
            raise InputError(
                f"the experiments have different versions of {where}. Show one at a time, with --experiment."
            )
        path = PurePosixPath(folder, next(iter(program.files), ""))
        moved[reference] = (
            f"{path}:{program.name}" if where.endswith(".py") and str(path) != where else reference
        )
    return moved


def _add(files: dict[str, str], program: Program, folders: list[str]) -> str | None:
    """Add a program's files to the first folder where no other has one of their names, in any letter case."""
    taken = {path.casefold(): (path, text) for path, text in files.items()}
    for folder in folders:
        own = {str(PurePosixPath(folder, path)): text for path, text in program.files.items()}
        if all(taken.get(path.casefold(), (path, text)) == (path, text) for path, text in own.items()):
            files |= own
            return folder
    return None


def _is_inside(path: str) -> bool:
    return all(map(_PART.fullmatch, path.split("/")))


def _as_toml_can(value: Any, moved: dict[str, str]) -> Any:
    """Copy a value with the moved references, and without None, which TOML lacks."""
    if value is None:
        return NONE
    if isinstance(value, list):
        return [_as_toml_can(each, moved) for each in value]
    if isinstance(value, dict):
        return {key: _as_toml_can(each, moved) for key, each in value.items()}
    return moved.get(value, value) if isinstance(value, str) else value


def _write(folder: Path, files: dict[str, str]) -> None:
    """Write all the files or none, as far as can be told beforehand."""
    new = {}
    for name, text in files.items():
        path = folder / name
        content = text.encode(errors="backslashreplace")
        if not path.resolve().is_relative_to(folder):
            raise InputError(f"{path} leads out of {folder}. Name a new folder.")
        if (
            not path.exists()
            and not path.is_symlink()
            and next(p for p in path.parents if p.exists()).is_dir()
        ):
            new[path] = content
        elif not path.is_file() or path.read_bytes() != content:
            raise InputError(
                f"writing {path} would replace other work, so nothing was written. Name a new folder."
            )
    for path, content in new.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
