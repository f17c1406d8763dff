"""What a remote worker does with a block. It may see neither the store nor the study's data files."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from distributed import Worker, get_worker

from cvdist.errors import InputError
from cvdist.runner.block import BlockResult
from cvdist.runner.bundle import Bundle
from cvdist.runner.computing import compute
from cvdist.runner.executors import handshake
from cvdist.runner.executors.leaks import Leak, unless_leaking
from cvdist.runner.writing import run_bundle
from cvdist.simulation.recipe import DataFile
from cvdist.store.backends import Writer

_reaches_store: Callable[..., bool] = functools.lru_cache(maxsize=16)(handshake.reaches)


@dataclass(frozen=True)
class Missing:
    """What a worker needs from the client before it can compute a block."""

    worker: str
    files: list[DataFile]
    store: bool


def run(
    bundle: Bundle, writer: Writer, is_narrowed: bool, may_replace: bool
) -> bool | list[BlockResult] | Missing | Leak:
    """Compute a bundle and write it, or return its values where the store is out of reach.

    `is_narrowed` says that the client has looked up which of the bundle's earlier results stand.
    `may_replace` says that the client would replace this worker, if it answered with a Leak.
    """
    worker = get_worker()
    has_store = _reaches_store(writer)
    readable = {}
    missing = []
    for given, file in bundle.recipe.files.items():
        found = _find(file, worker)
        if found:
            readable[given] = found
        else:
            missing.append(file)
    needs_earlier_results = bundle.has_earlier_results and not is_narrowed
    if missing or (needs_earlier_results and not has_store):
        return Missing(worker.address, missing, store=not has_store)
    local_bundle = _with_files(bundle, readable)

    def task() -> bool | list[BlockResult]:
        return run_bundle(local_bundle, writer) if has_store else compute(local_bundle)

    return unless_leaking(task, worker.address, bundle.experiment) if may_replace else task()


def has_file(file: DataFile, dask_worker: Worker) -> bool:
    return _find(file, dask_worker) is not None


def keep_file(file: DataFile, content: bytes, dask_worker: Worker) -> None:
    """Save a copy of a data file in the worker's own folder, which Dask removes with the worker."""
    copy = _path_of_copy(file, dask_worker)
    copy.parent.mkdir(parents=True, exist_ok=True)
    draft = copy.parent.with_suffix(".draft")
    draft.write_bytes(content)
    draft.replace(copy)
    if not has_file(file, dask_worker):
        raise OSError("it reads back differently")


def _with_files(bundle: Bundle, files: dict[str, DataFile]) -> Bundle:
    recipe = replace(bundle.recipe, files=files)
    return Bundle(tuple(block.with_recipe(recipe) for block in bundle.blocks))


def _path_of_copy(file: DataFile, worker: Worker) -> Path:
    """A copy keeps the file's name, whose ending says how it is read."""
    name = PureWindowsPath(file.path).name  # the client may write either kind of slash
    return Path(worker.local_directory, "cvdist", file.digest, name)


def _find(file: DataFile, worker: Worker) -> DataFile | None:
    """The worker's copy of a data file or the file itself, if it has the right content."""
    for path in (_path_of_copy(file, worker), Path(file.path)):
        with contextlib.suppress(InputError):
            found = DataFile.at(path)
            if found.digest == file.digest:
                return found
    return None
