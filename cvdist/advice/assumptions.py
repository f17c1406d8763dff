"""What the advice takes for granted, and signs in the table that it should not."""

import numpy as np

from cvdist.advice.answers import Answer
from cvdist.advice.groups import groups_warning, unnamed_groups
from cvdist.advice.order import order_warning
from cvdist.advice.splits import FEW
from cvdist.advice.table_model import TableModel
from cvdist.errors import counted
from cvdist.tables.duplicates import duplicates_note

_RARE_SHARE = 0.3  # of an equal share
_FEW_REPLICATIONS = 200


def assumptions(model: TableModel) -> list[str]:
    shape = "linear" if model.pool.is_linear else "nonlinear"
    drawn = "classes drawn from it" if model.pool.classes else "noise like its residuals"
    units = "Groups" if model.pool.grouping else "Rows"
    return [
        f"{units} are independent, and future {units.lower()} come from the same source. This matters most.",
        "After validating, you fit the model again on all rows, and use that final model.",
        f"The truth is like the simulation: the table's inputs, a fitted {shape} response, and {drawn}.",
    ]


def warnings_about_table(model: TableModel) -> list[str]:
    """List the signs in the table that the advice may not hold for it."""
    data = model.data
    residuals = model.pool.misses
    unnamed = unnamed_groups(data, residuals) if data.groups is None else []
    likely_groups = unnamed[0].groups if unnamed else data.groups
    warnings = [groups_warning(each) for each in unnamed[:2]]
    if data.has_joined_groups:
        warnings.append(
            f"{data.group_column!r} spells some groups in several ways, which the advice counts as one. "
            "scikit-learn would split them, so give each group one spelling before you use the advised line."
        )
    found = (_class_warning(model), order_warning(data, residuals, likely_groups))
    warnings.extend(warning for warning in found if warning)
    rows, inputs = data.X.shape
    if data.duplicates:
        warnings.append(duplicates_note(data.duplicates, rows))
    if rows < 50 or rows < 5 * inputs:
        warnings.append(
            f"{rows} rows say little about {counted(inputs, 'input')}, so the simulation is a rough likeness."
        )
    if not model.pool.classes and np.mean(residuals**2) < 1e-6 * data.y.var():
        warnings.append(
            "The inputs give the target almost exactly. If one was computed from it, ignore that one."
        )
    return warnings


def warnings_about_study(knowing: Answer, is_timed: bool) -> list[str]:
    """List what the simulation could not show. A study that `is_timed` was sized by its seconds."""
    warnings = []
    if knowing.failed_splits:
        warnings.append(
            "Not compared, because fits failed or the loss was undefined: "
            f"{', '.join(knowing.failed_splits)}."
        )
    if knowing.replications < _FEW_REPLICATIONS:
        remedy = "Allow more --seconds" if is_timed else "Raise --replications"
        warnings.append(f"{knowing.replications} simulated tables show only large differences. {remedy}.")
    return warnings


def _class_warning(model: TableModel) -> str | None:
    """Warn of classes that are small, or so much rarer than another that the loss misleads."""
    if not model.pool.classes:
        return None
    counts = np.bincount(model.data.y)
    labels = model.data.target.categories
    rare = np.flatnonzero(counts < max(FEW, _RARE_SHARE * counts.mean()))
    if not len(rare):
        return None
    said = []
    if 2 * counts.min() < counts.max():
        imbalance = _about_imbalance(model, counts)
        if imbalance:
            said.append(imbalance)
    if counts.min() < FEW:
        said.append("No split can measure the error on so few.")
    if not said:
        return None
    listed = [f"{labels[k]!r} has {counted(counts[k], 'row')}" for k in rare[:5]]
    if len(rare) > 5:
        listed.append("and others have as few")
    return " ".join([f"Class {', '.join(listed)}, of {counts.sum():,}.", *said])


def _about_imbalance(model: TableModel, counts: np.ndarray) -> str | None:
    if model.penalties and model.loss_name == "1-balanced_accuracy":
        weighted = "make_pipeline(StandardScaler(), LogisticRegression(class_weight='balanced'))"
        return (
            "The default learner seldom names a rare class, so it does badly by this loss. "
            f'Name yours, such as --estimator "{weighted}".'
        )
    if model.loss_name != "zero_one":
        return None
    labels = model.data.target.categories
    losses = ["--loss brier (probabilities)"]
    if len(counts) == 2:
        losses.insert(0, "--loss 1-auc (ranking)")
    return (
        f"The error rate misleads: always saying {labels[counts.argmax()]!r} errs on only "
        f"{1 - counts.max() / counts.sum():.1%}, and never finds {labels[counts.argmin()]!r}. "
        f"Ask again with {', '.join(losses)} or --loss 1-balanced_accuracy (labels)."
    )
