"""What a worker elsewhere does with a block. It may see neither the store nor the study's data files."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import Worker, get_worker

from cvdist.errors import InputError
from cvdist.runner.block import Block, Piece, compute_block, run_block
from cvdist.runner.executors import handshake
from cvdist.simulation.recipe import DataFile
from cvdist.store.backends import Writer

_reaches: Callable[..., bool] = functools.lru_cache(maxsize=16)(handshake.reaches)


@dataclass(frozen=True)
class Lack:
    """What a worker needs from the client before it can compute a block."""

    worker: str
    files: list[DataFile]
    store: bool


def attend(block: Block, writer: Writer, is_narrowed: bool) -> bool | Piece | Lack:
    """As `run_block`, but a worker that cannot write a block returns it."""
    worker, has_store = get_worker(), _reaches(writer)
    found = {given: _found(file, worker) for given, file in block.recipe.files.items()}
    files = {given: file for given, file in found.items() if file}
    lacking = [file for given, file in block.recipe.files.items() if given not in files]
    if lacking or (block.previous and not has_store and not is_narrowed):
        return Lack(worker.address, lacking, not has_store)
    recipe = replace(block.recipe, files=files)
    canary = block.canary and replace(block.canary, recipe=recipe)
    block = replace(block, case=replace(block.case, recipe=recipe), canary=canary)
    return run_block(block, writer) if has_store else compute_block(block)


def has(file: DataFile, dask_worker: Worker) -> bool:
    return _found(file, dask_worker) is not None


def keep(file: DataFile, content: bytes, dask_worker: Worker) -> None:
    """In the worker's own folder, which Dask removes with it."""
    copy = _copy(file, dask_worker)
    copy.parent.mkdir(parents=True, exist_ok=True)
    (draft := copy.parent.with_suffix(".draft")).write_bytes(content)
    draft.replace(copy)
    if not has(file, dask_worker):
        raise OSError("it reads back differently")


def _copy(file: DataFile, worker: Worker) -> Path:
    """It keeps its name, whose ending says how it is read. The client may write paths as Windows does."""
    return Path(
        worker.local_directory, "cvdist", file.digest, file.path.replace("\\", "/").rpartition("/")[2]
    )


def _found(file: DataFile, worker: Worker) -> DataFile | None:
    for path in (_copy(file, worker), Path(file.path)):
        with contextlib.suppress(InputError):
            if (found := DataFile.at(path)).digest == file.digest:
                return found
    return None
