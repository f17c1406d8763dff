"""What the advice takes for granted, and signs in the table that it should not."""

import numpy as np

from cvdist.advice.answers import Answer
from cvdist.advice.dependence import about_groups, about_order, unnamed_groups
from cvdist.advice.splits import FEW
from cvdist.errors import counted
from cvdist.models.population.model import Population
from cvdist.tables.dataset import Dataset
from cvdist.tables.duplicates import duplicates_note

_RARE_SHARE = 0.3  # of an equal share
_ROUGH = 200


def assumptions(model: Population) -> list[str]:
    shape = "linear" if model.pool.is_linear else "nonlinear"
    drawn = "classes drawn from it" if model.pool.classes else "noise like its residuals"
    units = "Groups" if model.pool.grouping else "Rows"
    return [
        f"{units} are independent, and future {units.lower()} come from the same source. This matters most.",
        "After validating, you fit the model again on all rows, and ship that fit.",
        f"The truth is like the simulation: the table's inputs, a fitted {shape} response, and {drawn}.",
    ]


def warnings_about_table(model: Population) -> list[str]:
    data, misses = model.data, model.pool.misses
    unnamed = unnamed_groups(data, misses) if data.groups is None else []
    order = about_order(data, misses, unnamed[0][1] if unnamed else data.groups)
    warnings = [*about_groups(data, unnamed), *_rare_classes(model), *order, *_duplicates(data)]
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
            "Not compared, because fits failed or the loss was undefined: "
            f"{', '.join(knowing.failed_splits)}."
        )
    if knowing.replications < _ROUGH:
        warnings.append(
            f"{knowing.replications} simulated tables show only large differences. Allow more --seconds."
        )
    return warnings


def _duplicates(data: Dataset) -> list[str]:
    return [duplicates_note(data.duplicates, len(data.y))] if data.duplicates else []


def _rare_classes(model: Population) -> list[str]:
    if not model.pool.classes:
        return []
    counts, labels = np.bincount(model.data.y), model.data.target.categories
    rare = np.flatnonzero(counts < max(FEW, _RARE_SHARE * counts.mean()))
    listed = [f"{labels[k]!r} has {counted(counts[k], 'row')}" for k in rare[:5]]
    start = f"Class {', '.join(listed)}{', and others are as rare' * (len(rare) > 5)}, of {counts.sum():,}."
    too_few = " No split can measure the error on so few." * bool(counts.min() < FEW)
    if len(rare) and model.is_built_in and model.loss_name == "1-balanced_accuracy":
        weighted = "make_pipeline(StandardScaler(), LogisticRegression(class_weight='balanced'))"
        return [
            f"{start} The default learner seldom names a rare class, so it does badly by this loss. Name "
            f'yours, such as --estimator "{weighted}".{too_few}'
        ]
    if not len(rare) or model.loss_name != "zero_one":
        return [start + too_few] if too_few else []
    losses = "--loss 1-auc (ranking), " * (len(counts) == 2) + "--loss brier (probabilities)"
    return [
        f"{start} The error rate misleads: always saying {labels[counts.argmax()]!r} errs on only "
        f"{1 - counts.max() / counts.sum():.1%}, and finds none of them. Ask again with {losses} or "
        f"--loss 1-balanced_accuracy (labels).{too_few}"
    ]
