"""A cell's coordinates and numbers as plain text, in the words of `cvdist.words`."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from cvdist import words
from cvdist.statistics.export import with_error, without_error

Record = Mapping[Any, Any]  # one row of a table, by column

# What may stand in place of a ratio.
BEST = "best"  # each curve's optimum
EVERY = "all"
LOO = "loo"


def value(dimension: str, coordinate: object) -> str:
    """Write one coordinate."""
    if dimension == "scheme":
        return words.scheme(str(coordinate))
    if isinstance(coordinate, float):
        return f"{coordinate:.3g}" if dimension == "gamma" else f"{coordinate:.10g}"
    return str(coordinate)


def place(coordinates: Record) -> str:
    """Write some coordinates, as in "Hold-out, n = 25, w0 = 0.2". A missing one is left out."""
    return ", ".join(_named(key, each) for key, each in coordinates.items() if not pd.isna(each))


def cell_place(coordinates: Record, cell: Record) -> str:
    """Write all of a cell's coordinates, with its effective ratio and its metric in words."""
    shown = {**coordinates, "gamma": cell["gamma_effective"]}
    if not pd.isna(shown.get("metric")) and cell["metric"] != words.ERROR:
        shown["metric"] = cell["metric"]
    return place(shown)


def _named(key: str, coordinate: object) -> str:
    if key == "gamma" and isinstance(coordinate, str):
        return "at the best γ" if coordinate == BEST else "leave-one-out"
    if key == "candidates":
        return f"learner {coordinate}"
    if key in ("scheme", "experiment", "metric"):
        return value(key, coordinate)
    return f"{words.dimension(key)} = {value(key, coordinate)}"


def method(scheme: str, cell: Record) -> str:
    """Name a cell's scheme at its ratio, as in "10-fold"."""
    folds = None if pd.isna(cell["folds"]) else int(cell["folds"])
    return words.method(scheme, cell["n"], cell["gamma_effective"], folds)


def split(cell: Record) -> str:
    """Say what a cell's ratio means in rows or folds."""
    if pd.isna(cell["gamma_effective"]):
        return "1 fit" if cell["fits"] == 1 else f"{cell['fits']:,} fits"
    if pd.isna(cell["folds"]):
        return f"test on {cell['n_test']:,} of {cell['n']:,} rows"
    if cell["gamma_effective"] > 0.5:
        return f"train on one of {cell['folds']:,} folds"
    return "leave-one-out" if cell["folds"] == cell["n"] else f"{cell['folds']:,} folds"


def reading(cell: Record, missing: str = "no value") -> str:
    """Write a cell's value with its error, or in brackets where a few replications carry it."""
    if cell["dominated"] and not math.isnan(cell["value"]):
        return without_error(cell["value"])
    return with_error(cell["value"], cell["se"], missing)


def cautions(cell: Record) -> list[str]:
    """List what a reader must know about a cell's value."""
    found = []
    if cell["why_empty"]:
        found.append(f"no value, because {cell['why_empty'].removesuffix('.')}")
    if cell["failed"]:
        found.append(f"{cell['failed']:,} replications failed")
    return found + cell["cautions"]


def direction(ideal: float) -> str:
    """Say what is best, as in "lower is better"."""
    if math.isfinite(ideal):
        return f"the ideal is {ideal:.4g}"
    return "higher is better" if ideal > 0 else "lower is better"


def in_sentence(label: str) -> str:
    """Take the capital from a label's first word, unless that is an abbreviation such as RMSE."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label
