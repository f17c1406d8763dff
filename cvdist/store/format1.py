"""Format 1, read as today's records. Nothing else knows that it existed, and its rules must never change.

Its manifest listed requests in place of cells. Its sums had positions in place of names, its marks counted
their cells, and its checksums of shards depended only on the shards' lengths.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from cvdist.store.backends import Backend, Writer
from cvdist.store.ledger import BlockMarker, Ledger, mark_file, marks_folder
from cvdist.store.records import LEDGER, CellRecord, Layout, Manifest
from cvdist.store.series import Series, series_of
from cvdist.store.tally import BlockSums, unpack

_OUTPUTS = ["estimate", "risk", "risk_refit", "selected"]
_FEATURES = ("estimate", "risk", "risk_refit", "error", "noise", "excess", "cross", "refit_error")
_ROWS = ["count", "failed", "estimate.m3", "estimate.m4", "estimate.lowest", "estimate.highest"]
_ROWS += [f"{feature}.{part}" for part in ("mean", "m2", "largest") for feature in _FEATURES]
_FILES_AT_ONCE = 64


def manifest_of(attributes: dict[str, Any]) -> Manifest:
    layouts = {name: _layout(each) for name, each in attributes["experiments"].items()}
    return Manifest.model_validate(attributes | {"experiments": layouts, "original": attributes})


def group_attributes(manifest: Manifest, name: str) -> dict[str, Any]:
    assert manifest.original
    old = manifest.original["experiments"][name]
    settings = {key: old["requests"][0][key] for key in ("model", "keep")}
    return settings | {key: old["facts"][key] for key in ("candidates", "fast_path", "estimated")}


class OldLedger(Ledger):
    def __init__(self, backend: Backend, manifest: Manifest) -> None:
        super().__init__(backend)
        self.series = {
            (name, s.key): s for name, each in manifest.experiments.items() for s in series_of(name, each)
        }

    def parse(self, series: Series, name: str) -> BlockMarker | None:
        try:
            block, replications, cells = map(int, name.split("_")[1:])
        except ValueError:
            return None
        # Extension only ever raised the number of cells, so that serves as the version.
        stored = self.series.get((series.experiment, series.key), series)
        return BlockMarker(
            block, replications, stored.cover if cells == len(stored.cells) else "earlier", cells
        )

    def path(self, series: Series, mark: BlockMarker | None) -> str:
        if mark is None:
            return f"{LEDGER}/merged/{series.experiment}/{series.key}"
        return f"{marks_folder(series)}/{series.key}_{mark.block}_{mark.replications}_{mark.version}"

    def tally(self, series: Series, mark: BlockMarker | None) -> BlockSums | None:
        path = self.path(series, mark)
        header = unpack(self.backend.get(path), path)
        if header is None:
            return None
        sums = header["sums"]
        parsed = [self.parse(series, name) for name in header["marks"]]
        rows = [*_ROWS, *(f"selected.{index}" for index in range(sums.shape[1] - len(_ROWS)))]
        marks = [each.name(series) for each in parsed if each]
        failing = marks if sums[:, 1].any() else []  # for a merged copy, any of them may be
        return BlockSums(header["splittings"], rows, sums, marks, list(failing), header["failures"])


def convert_marks(writer: Writer, manifest: Manifest) -> list[str]:
    """Write each mark again as today's, beside the old one, which stays in force. Returns the old files."""
    old = OldLedger(writer.backend, manifest)
    new = Ledger(writer.backend)
    files = []
    for series in old.series.values():
        names = old.names(series)
        folder = marks_folder(series)
        cut_off = [f"{folder}/{name}" for name in names if new.parse(series, name)]
        if cut_off:  # of an upgrade after which the store changed
            writer.delete([new.path(series, None), *cut_off])
        _convert_series(writer, old, series)
        files += [old.path(series, None), *(f"{folder}/{name}" for name in names if old.parse(series, name))]
    return files


def _convert_series(writer: Writer, old: OldLedger, series: Series) -> None:
    merged = BlockSums.empty(series)
    marks = list(old.marks(series).values())
    for start in range(0, len(marks), _FILES_AT_ONCE):
        converted: dict[str, bytes] = {}
        for mark in marks[start : start + _FILES_AT_ONCE]:
            tally = old.tally(series, mark)
            if tally:
                converted |= mark_file(writer.backend, series, mark, tally)
                merged.add(tally, series)
        writer.write(converted)
    if len(merged.marks) > 1:
        path = Ledger(writer.backend).path(series, None)
        writer.write({path: merged.encode(path)})


def leftovers(backend: Backend, manifest: Manifest) -> list[str]:
    """The old files of an upgrade that was cut off before it had deleted them."""
    if not manifest.versions[0].get("cvdist", "").startswith("0.1."):
        return []
    return [
        f"{folder}/{name}"
        for experiment in manifest.experiments
        for kind, parts in (("blocks", r"[\d.]+(_\d+){3}"), ("merged", r"[\d.]+"))
        for folder in [f"{LEDGER}/{kind}/{experiment}"]
        for name in backend.list(folder)
        if re.fullmatch(parts, name)
    ]


def _layout(old: dict[str, Any]) -> Layout:
    requests = old["requests"]
    axes = old["axes"]
    facts = old["facts"]
    permuting = next((each for each in requests if "permutation" in each["schemes"]), requests[0])
    settings = {key: requests[0][key] for key in ("model", "params", "candidates", "shuffle", "gap", "keep")}
    cells_of = functools.cache(functools.partial(_cells, old))
    cell_sets: dict[tuple[CellRecord, ...], int] = {}
    series = []
    truths = {}
    for position, askers in _askers(requests, axes).items():
        cells = cells_of(axes["n"][position[0]], tuple(askers))
        if not cells:
            continue
        replications = max(requests[r]["replications"] for r in askers)
        number = cell_sets.setdefault(cells, len(cell_sets))
        series.append({"position": position, "cells": number, "replications": replications})
        point = {key: values[i] for (key, values), i in zip(axes["sweep"].items(), position[1:], strict=True)}
        best, true = facts["truths"][_canonical(point)]
        plain = [] if facts["fast_path"] else axes["schemes"]
        truths[".".join(map(str, position[1:]))] = {"best_risk": best, "true_index": true, "plain": plain}
    return Layout.model_validate(
        old
        | {
            "settings": settings
            | {"permutations": permuting["permutations"], "engine": "scikit-learn, sampled risks"},
            "schemes": {name: {"scheme": name} for name in axes["schemes"]},
            "requests": [{key: v for key, v in each.items() if v is not None} for each in requests],
            "facts": {key: value for key, value in facts.items() if key != "fast_path"} | {"truths": truths},
            "cell_sets": [{"cells": cells, "outputs": _OUTPUTS} for cells in cell_sets],
            "series": series,
        }
    )


def _canonical(value: Any) -> str:
    def number(text: str) -> float:
        return int(float(text)) if float(text).is_integer() else float(text)

    plain = json.loads(json.dumps(value), parse_float=number)
    return json.dumps(plain, sort_keys=True, ensure_ascii=False)


def _askers(requests: list[dict[str, Any]], axes: dict[str, Any]) -> dict[tuple[int, ...], list[int]]:
    """List, for each position of a series, the requests that asked for it."""
    along = {key: {_canonical(v): i for i, v in enumerate(values)} for key, values in axes["sweep"].items()}
    sizes = {n: i for i, n in enumerate(axes["n"])}
    askers: dict[tuple[int, ...], list[int]] = {}
    for r, request in enumerate(requests):
        swept = (
            [known[_canonical(value)] for value in request["sweep"][key]] for key, known in along.items()
        )
        for position in itertools.product([sizes[n] for n in request["n"]], *swept):
            askers.setdefault(position, []).append(r)
    return askers


def _cells(old: dict[str, Any], n: int, askers: tuple[int, ...]) -> tuple[CellRecord, ...]:
    schemes = old["axes"]["schemes"]
    found = {}
    gammas = {text: i for i, text in enumerate(old["axes"]["gamma"])}
    for request in (old["requests"][r] for r in askers):
        for scheme, gamma in itertools.product(request["schemes"], set(_ratios(request["gamma"], n))):
            splitting = _splitting(scheme, gamma, n, request["permutations"], request["gap"])
            if splitting is None:
                continue
            kind, size, splits = splitting
            effective = {"folds": 1 / size, "inverted": (size - 1) / size}.get(kind, size / n)
            outline = f"{kind}:{size}", kind, size, splits, effective, splits
            found[scheme, float(gamma)] = CellRecord(schemes.index(scheme), gammas[str(gamma)], *outline)
    return tuple(found[place] for place in sorted(found))


def _ratios(requested: list[str], n: int) -> Iterator[Fraction]:
    for text in requested:
        if text == "all":
            yield from (Fraction(i, n) for i in range(1, n))
        else:
            yield Fraction(1, n) if text == "loo" else Fraction(text)


def _splitting(
    scheme: str, gamma: Fraction, n: int, permutations: int, gap: int
) -> tuple[str, int, int] | None:
    """Give a cell's kind, size and number of splits, if it existed."""
    top = gamma.numerator
    bottom = gamma.denominator
    if scheme == "kfold":
        return _folds(n, bottom // min(top, bottom - top), gap, 2 * top > bottom)
    tested = (2 * top * n + bottom) // (2 * bottom)
    if not 0 < tested < n:
        return None
    if scheme == "holdout":
        return ("holdout", tested, 1) if tested + gap < n else None
    subsets = 1
    for i in range(min(tested, n - tested)):
        subsets = subsets * (n - i) // (i + 1)
        if subsets > permutations:
            return "random", tested, permutations
    return _folds(n, n, 0, tested > 1) if tested in (1, n - 1) else ("subsets", tested, subsets)


def _folds(n: int, k: int, gap: int, inverted: bool) -> tuple[str, int, int] | None:
    if k > n:
        return None
    inverted = inverted and k > 2
    rows, longer = divmod(n, k)
    for j in range(k if gap else 0):
        start = j * rows + min(j, longer)
        stop = (j + 1) * rows + min(j + 1, longer)
        if inverted:
            training = stop - start - gap * ((start > 0) + (stop < n))
        else:
            training = n - min(stop + gap, n) + max(start - gap, 0)
        if training < 1:
            return None
    return "inverted" if inverted else "folds", k, k
