"""Reading per-replication values. The manifest gives the shapes, so a half-extended store reads too."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import zarr
from zarr.storage import StorePath

from cvdist.errors import InputError, RunError, unknown
from cvdist.schemes.ratios import parse_ratio
from cvdist.statistics.versus import is_printed_as, position_of
from cvdist.store import metadata
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.manifest import read_manifest
from cvdist.store.records import Layout, Manifest
from cvdist.store.series import Series, folds_of, series_of
from cvdist.study.values import label

if TYPE_CHECKING:
    import xarray


def open(store: StoreLike) -> "xarray.DataTree":
    """The cube as a lazy DataTree, with a node for each experiment and sorted coordinates.

    Examples
    --------
    With the store from the example of `run`:

    >>> cube = cvdist.open("mean.zarr")["mean"]
    >>> cube.estimate.sel(scheme="kfold", n=20, gamma=0.1).shape
    (1000,)
    """
    import xarray

    backend = backend_at(store)
    manifest = read_manifest(backend)
    nodes = {name: _dataset(backend, manifest, name) for name in manifest.experiments}
    attributes = manifest.model_dump(include={"format_version", "streams_version", "seed", "versions"})
    return xarray.DataTree.from_dict({"/": xarray.Dataset(attrs=attributes), **nodes})


def _dataset(backend: Backend, manifest: Manifest, name: str) -> "xarray.Dataset":
    import dask.array
    import xarray

    layout = manifest.experiments[name]
    dimensions = metadata.dimensions(layout)
    chunks = (1, 1, max(2**22 // layout.block_size, 1), *[1] * len(layout.axes.sweep), layout.block_size)
    variables = {
        variable: (
            dimensions,
            dask.array.from_array(array, chunks, name=False, meta=np.empty(0, array.dtype)),
        )
        for variable, array in _arrays(backend, name, layout).items()
    }
    dataset = xarray.Dataset(
        variables, metadata.coordinates(layout), metadata.group_attributes(manifest, name)
    )
    return dataset.sortby(
        [key for key, index in dataset.indexes.items() if not index.is_monotonic_increasing]
    )


def _arrays(backend: Backend, name: str, layout: Layout) -> dict[str, Any]:
    store = backend.zarr_store()
    return {
        variable: zarr.Array.from_dict(StorePath(store, f"{name}/{variable}"), document)
        for variable, document in metadata.variables(layout).items()
    }


class Address(NamedTuple):
    """Where one cell is."""

    layout: Layout
    series: Series
    cell: int  # its position among the series' cells


def find_cell(manifest: Manifest, coordinates: Mapping[str, Any]) -> Address:
    """The cell at `experiment`, `scheme`, `n`, `gamma` and the swept values, given as values or as text.

    A coordinate that has only one value may be left out.
    """
    given = {key: value for key, value in coordinates.items() if value is not None}
    names = list(manifest.experiments)
    name = names[_position("experiment", given.pop("experiment", None), names)]
    layout = manifest.experiments[name]
    axes = {"n": layout.axes.n} | {key: layout.axes.coordinates(key) for key in layout.axes.sweep}
    for key in given.keys() - {"scheme", "gamma", *axes}:
        raise InputError(unknown("swept parameter", key, layout.axes.sweep))
    position = tuple(_position(key, given.get(key), values) for key, values in axes.items())
    series = next((each for each in series_of(name, layout) if each.position == position), None)
    if series is None:
        raise InputError(f"{name} has no cell at that n and swept point. `cvdist summary` lists the cells.")
    cells = _cells_of_scheme(layout, series, given.get("scheme"))
    ratios = [float(series.cells[i].gamma) for i in cells]
    return Address(layout, series, cells[_position("gamma", _ratio(given.get("gamma"), series.n), ratios)])


def _cells_of_scheme(layout: Layout, series: Series, wanted: object) -> list[int]:
    """Find the cells of a scheme by its label, or else by the words that a summary has for it."""
    schemes = list(dict.fromkeys(cell.scheme for cell in series.cells))
    try:
        scheme = schemes[_position("scheme", wanted, schemes)]
    except InputError:
        cells = [
            i
            for i, cell in enumerate(series.cells)
            if is_printed_as(wanted, cell.scheme, series.n, float(cell.gamma), folds_of(layout, cell))
        ]
        if len({series.cells[i].scheme for i in cells}) != 1:
            raise
        return cells
    return [i for i, cell in enumerate(series.cells) if cell.scheme == scheme]


def read_cell(store: StoreLike | Backend, address: Address, replications: range) -> dict[str, np.ndarray]:
    """Read one cell's values by output, from only its own chunks. There are none if only sums are kept."""
    series = address.series
    scheme, gamma = series.slots[address.cell]
    where = (
        scheme,
        series.position[0],
        gamma,
        *series.position[1:],
        slice(replications.start, replications.stop),
    )
    arrays = _arrays(backend_at(store), series.experiment, address.layout)
    try:
        return {output: arrays[name][where] for output, name in series.variables.items() if arrays}
    except InputError:  # a bucket that cannot be reached
        raise
    except (ValueError, RuntimeError) as error:
        raise RunError(f"{series}: a chunk is damaged. Run `cvdist verify`, then `cvdist run`.") from error


def _ratio(gamma: Any, n: int) -> float | None:
    try:
        if gamma is None or gamma in (0, "0", "0.0"):  # 0 is that of a scheme without a ratio
            return gamma and 0
        return 1 / n if str(gamma).lower() == "loo" else float(parse_ratio(gamma))
    except ValueError as error:
        raise InputError(f"gamma: {error}") from None


def _position(key: str, wanted: Any, values: list[Any]) -> int:
    labels = [label(value) for value in values]
    if wanted is None:
        if len(values) > 1:
            is_swept = key not in ("experiment", "scheme", "n", "gamma")
            how = f", as in --at {key}={labels[0]}" if is_swept else ""
            raise InputError(f"say which {key}{how}: {', '.join(labels[:40])}.")
        return 0
    return position_of(key, wanted, values)
