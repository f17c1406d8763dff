"""The Zarr metadata and coordinates that a manifest stands for, as bytes by path.

Being a pure function of the manifest, they are checked by comparing and repaired by writing them again.
"""

import json
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numcodecs import VLenUTF8

from cvdist.simulation.outputs import fill_of
from cvdist.store.records import COPIES, LEDGER, Layout, Manifest
from cvdist.store.shards import BYTES, CRC32C, sharding, with_checksum


def metadata_files(
    manifest: Manifest, attributes: Callable[[Manifest, str], dict[str, Any]]
) -> dict[str, bytes]:
    """Make the files, in the order of writing. The first commits a change, and the others follow from it."""
    document = manifest.document()
    # An array node, so that Zarr readers do not look inside the ledger and warn of what they find.
    ledger = _array([], [], np.dtype("uint8"), [], [BYTES]) | {
        "attributes": {"about": "cvdist's own records"}
    }
    files = {COPIES[0]: document, f"{LEDGER}/zarr.json": _json(ledger)}
    for name, layout in manifest.experiments.items():
        group = _group_files(layout, attributes(manifest, name))
        files |= {f"{name}/{path}": content for path, content in group.items()}
    return files | {COPIES[1]: document}


def dimensions(layout: Layout) -> list[str]:
    return ["scheme", "n", "gamma", *layout.axes.sweep, "replication"]


def coordinates(layout: Layout) -> dict[str, tuple[str, np.ndarray]]:
    """Give each coordinate's dimension and values."""
    ratios = [Fraction(text) for text in layout.axes.gamma]
    return {
        "scheme": ("scheme", _values(layout.axes.schemes)),
        "n": ("n", _values(layout.axes.n)),
        "gamma": ("gamma", _values([float(ratio) for ratio in ratios])),
        "gamma_numerator": ("gamma", _values([ratio.numerator for ratio in ratios])),
        "gamma_denominator": ("gamma", _values([ratio.denominator for ratio in ratios])),
    } | {key: (key, _values(layout.axes.coordinates(key))) for key in layout.axes.sweep}


def group_attributes(manifest: Manifest, name: str) -> dict[str, Any]:
    """Describe an experiment. The schemes' labels are here too, as some readers refuse Zarr's text type."""
    layout = manifest.experiments[name]
    about = {"model": layout.settings.model, "keep": layout.settings.keep, "schemes": layout.axes.schemes}
    about |= layout.facts.model_dump(include={"candidates", "estimated"})
    return about | {"paths": layout.paths, "engines": layout.engines}


def variables(layout: Layout) -> dict[str, dict[str, Any]]:
    """The metadata of each per-replication array."""
    if layout.settings.keep == "summary":
        return {}
    axes = layout.axes
    ones = [1] * len(layout.axes.sweep)
    shape = [
        len(axes.schemes),
        len(axes.n),
        len(axes.gamma),
        *map(len, axes.sweep.values()),
        layout.replications,
    ]
    shard = [layout.shard[0], 1, layout.shard[1], *ones, layout.block_size]
    codecs = [sharding([1, 1, 1, *ones, layout.block_size])]
    return {
        layout.variable(name): _array(shape, shard, fill.dtype, dimensions(layout), codecs)
        | {"fill_value": "NaN" if np.isnan(fill) else int(fill)}
        for name in layout.outputs
        for fill in [fill_of(name)]
    }


def _group_files(layout: Layout, attributes: dict[str, Any]) -> dict[str, bytes]:
    files = {f"{name}/zarr.json": _json(array) for name, array in variables(layout).items()}
    for name, (dimension, values) in coordinates(layout).items():
        is_text = values.dtype == object
        codecs = [{"name": "vlen-utf8", "configuration": {}} if is_text else BYTES, CRC32C]
        files[f"{name}/zarr.json"] = _json(
            _array([len(values)], [len(values)], values.dtype, [dimension], codecs)
        )
        files[f"{name}/c.0"] = with_checksum(
            bytes(VLenUTF8().encode(values)) if is_text else values.tobytes()
        )
    attributes = attributes | {"coordinates": "gamma_numerator gamma_denominator"}
    return files | {"zarr.json": _json({"zarr_format": 3, "node_type": "group", "attributes": attributes})}


def _array(
    shape: list[int], chunk: list[int], dtype: np.dtype, names: list[str], codecs: list[Any]
) -> dict[str, Any]:
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": "string" if dtype.kind == "O" else dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": {"O": "", "f": "NaN", "b": False}.get(dtype.kind, 0),
        "codecs": codecs,
        "dimension_names": names,
        "attributes": {},
    }


def _values(values: list[Any]) -> np.ndarray:
    return np.array(values, object if isinstance(values[0], str) else None)


def _json(document: dict[str, Any]) -> bytes:
    return json.dumps(document, indent=1).encode()
