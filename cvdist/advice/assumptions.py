"""What the advice takes for granted, and signs in the table that it should not."""

import numpy as np

from cvdist.advice.answers import Answer
from cvdist.errors import counted
from cvdist.models.population.model import Population
from cvdist.tables.dataset import Dataset

_IN_TIME = "If they are a time series, shuffled splits flatter the model: use TimeSeriesSplit instead."
_GROUPED = "keep each group on one side of every split, with GroupKFold."
_RARE = 10
_ROUGH = 200


def assumptions(model: Population) -> list[str]:
    shape = "linear" if model.pool.is_linear else "nonlinear"
    drawn = "classes drawn from it" if model.pool.classes else "noise like its residuals"
    return [
        "Rows are independent, and future rows come from the same source. This matters most.",
        "After validating, you fit the model again on all rows, and ship that fit.",
        f"The truth is like the simulation: the table's inputs, a fitted {shape} response, and {drawn}.",
        *(["Splits are random, not stratified."] if model.pool.classes else []),
    ]


def warnings_about_table(model: Population) -> list[str]:
    data = model.data
    warnings = [*_order(data, model.pool.misses), *_duplicates(data), *_groups(data), *_rare_classes(data)]
    rows, inputs = data.X.shape
    if rows < 50 or rows < 5 * inputs:
        warnings.append(
            f"{rows} rows say little about {counted(inputs, 'input')}, so the simulation is a rough likeness."
        )
    if not model.pool.classes and np.mean(model.pool.misses**2) < 1e-6 * data.y.var():
        warnings.append(
            "The inputs give the target almost exactly. If one was computed from it, ignore that one."
        )
    return warnings


def warnings_about_study(knowing: Answer) -> list[str]:
    warnings = []
    if knowing.failed_splits:
        warnings.append(
            f"Not compared, because fits failed on their design sets: {', '.join(knowing.failed_splits)}."
        )
    if knowing.replications < _ROUGH:
        warnings.append(
            f"{knowing.replications} simulated tables show only large differences. Allow more --seconds."
        )
    return warnings


def _order(data: Dataset, misses: np.ndarray) -> list[str]:
    """The strongest sign, if any, that the rows are in a meaningful order."""
    steps = np.diff(data.y)
    if np.all(steps >= 0) or np.all(steps <= 0) or np.sum(steps != 0) < len(data.target.categories):
        return [
            f"The rows are sorted by {data.target.name!r}, so they must be shuffled, as the lines above do."
        ]
    limit = max(3 / np.sqrt(len(misses)), 0.1)
    if (alike := _autocorrelation(misses)) > limit:
        return [
            f"The rows look ordered in time: neighbours have similar errors (correlation {alike:.2f}). "
            f"{_IN_TIME}"
        ]
    for column in data.left_out:
        if column.holds_dates:
            return [f"The rows may be ordered in time: {column.name!r} holds dates. {_IN_TIME}"]
    for name, values in zip(data.inputs, data.X.T, strict=True):
        if _autocorrelation(values) > max(limit, 0.7) and len(np.unique(values)) > 2:
            return [
                f"The rows may be ordered in time: {name!r} changes little from one to the next. {_IN_TIME}"
            ]
    return []


def _autocorrelation(values: np.ndarray) -> float:
    centred = values - values.mean(axis=0)
    return float(np.sum(centred[1:] * centred[:-1]) / (np.sum(centred**2) or 1))


def _duplicates(data: Dataset) -> list[str]:
    """Few distinct values repeat by chance, so the count is set against that of columns shuffled apart."""
    table = np.c_[data.X, data.y]
    shuffled = np.random.default_rng(0).permuted(table, axis=0)
    found, by_chance = (
        len(each) - len(set(map(bytes, np.ascontiguousarray(each)))) for each in (table, shuffled)
    )
    if found <= 3 * by_chance + 3 * (by_chance > 0):
        return []
    return [
        f"{counted(found, 'row')} of {len(table):,} duplicate earlier ones. A copy in the design set "
        f"makes its twin look easy to predict: remove the copies, or {_GROUPED}"
    ]


def _groups(data: Dataset) -> list[str]:
    return [
        f"{column.name!r} has {count:,} values in {len(data.y):,} rows. Rows that share one may be "
        f"dependent: {_GROUPED}"
        for column in data.left_out
        if column.named_as_identifier
        and 1 < (count := len(np.unique(column.values[~column.missing]))) < np.sum(~column.missing)
    ]


def _rare_classes(data: Dataset) -> list[str]:
    if not data.target.categories:
        return []
    counts = zip(data.target.categories, np.bincount(data.y).tolist(), strict=True)
    rare = [f"{name!r} has {counted(count, 'row')}" for name, count in counts if count < _RARE]
    if not rare:
        return []
    return [
        f"Class {', '.join(rare[:5])}{', and others are as rare' * (len(rare) > 5)}. No split can "
        "measure the error on so few: the advice is about the error over all rows. Consider StratifiedKFold."
    ]
