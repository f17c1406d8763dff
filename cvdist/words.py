"""The field's words for the names in stores and tables. Whatever a person reads takes them from here.

Names in files, CSV columns and the cube never change. All that is returned here is plain text.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

ERROR = "error"  # stands for the metric where a store does not name it


class Wording(NamedTuple):
    """A heading, and a sentence or two that explain it."""

    label: str
    meaning: str


STATISTICS = {
    "estimate": Wording(
        "Estimated {metric}",
        "The {metric} that the scheme reports, averaged over the data sets.",
    ),
    "risk": Wording(
        "True {metric} of the splits' models",
        "The value that the models fitted on the training sets have in the whole population.",
    ),
    "risk_refit": Wording(
        "True {metric}",
        "The value that the final model, which is fitted on all n rows, has in the whole population.",
    ),
    "mse": Wording(
        "MSE against the best possible model",
        "The mean squared distance of the estimate from the best {metric} that any candidate can reach.",
    ),
    "mse_variance": Wording("Variance term of the MSE", "The part of the MSE that is noise in the estimate."),
    "mse_bias": Wording(
        "Squared bias against the best possible model",
        "The part of the MSE that comes from training on too few rows.",
    ),
    "mse_cross": Wording("Cross term of the MSE", "The MSE less its variance term and its squared bias."),
    "mse_refit": Wording(
        "MSE of the estimate",
        "The mean squared distance of the estimate from the final model's true {metric}.",
    ),
    "rmse": Wording(
        "RMSE of the estimate",
        "The root mean squared distance of the estimate from the final model's true {metric}.",
    ),
    "bias": Wording("Bias of the estimate", "The estimate less the final model's true {metric}, on average."),
    "sd": Wording("SD of the estimate", "The standard deviation of the estimate between data sets."),
    "correlation": Wording(
        "Correlation with the truth",
        "The correlation of the estimate with the true {metric} of the model fitted on the same data.",
    ),
    "p_correct": Wording("Chance of selecting the true model", "How often the true candidate is selected."),
    "p_not_over": Wording(
        "Chance of not over-selecting",
        "How often the selected candidate is the true one or a simpler one.",
    ),
    "coverage": Wording("Coverage", "How often the interval holds the final model's true {metric}."),
    "coverage_risk": Wording(
        "Coverage for the splits' models",
        "How often the interval holds the true {metric} of the models fitted on the training sets.",
    ),
    "miss_above": Wording(
        "Truth above the interval",
        "How often the final model's true {metric} is above the interval.",
    ),
    "miss_below": Wording(
        "Truth below the interval",
        "How often the final model's true {metric} is below the interval.",
    ),
    "rejects": Wording(
        "Rejection rate",
        "How often the test rejects: its false alarms if the true difference is 0, or else its power.",
    ),
    "rejects_wrong": Wording(
        "Rejections in the wrong direction",
        "How often the test rejects while the estimate favours the learner that is worse on average.",
    ),
    "width": Wording("Width of the interval", "The mean distance between the interval's ends."),
}

DIMENSIONS = {  # the label goes before a value, and the meaning on an axis
    "experiment": Wording("Experiment", "Experiment"),
    "scheme": Wording("Scheme", "Scheme"),
    "n": Wording("n", "Number of rows, n"),
    "gamma": Wording("γ", "Share of rows tested on, γ"),
    "folds": Wording("K", "Number of folds, K"),
    "inner_gamma": Wording("inner γ", "Share tested on when selecting, inner γ"),
    "select": Wording("select", "Rule of selection"),
    "candidates": Wording("Learner", "Learner"),
    "metric": Wording("Metric", "Metric"),
}

SCHEMES = {
    "holdout": "Hold-out",
    "kfold": "K-fold",
    "loo": "Leave-one-out",
    "5x2": "5×2-fold",
    "permutation": "Permutation",
    "rolling": "Rolling",
    "apparent": "Apparent",
    "bootstrap": "Bootstrap",
    "632": ".632",
    "632+": ".632+",
    "optimism": "Optimism",
    "final": "Final model",
}

INTERVALS = {
    "rows": Wording("normal interval", "a normal interval over the losses of the tested rows"),
    "splits": Wording("naive t interval", "a t interval that takes the splits' scores for independent"),
    "corrected": Wording("corrected t interval", "a t interval that allows for overlapping training sets"),
    "bates": Wording("nested interval", "an interval whose width comes from nested cross-validation"),
    "5x2": Wording(
        "5×2 interval", "a t interval around the first split's score, from five repeats of 2-fold"
    ),
    "conservative": Wording("conservative z interval", "a normal interval from disjoint halves of the data"),
}

TESTS = {
    "splits": Wording("paired t test", "a t test that takes the splits' differences for independent"),
    "corrected": Wording("corrected t test", "a t test that allows for overlapping training sets"),
    "rows": Wording("z test of rows", "a z test over the tested rows' differences in loss"),
    "5x2": Wording("5×2 t test", "Dietterich's t test on five repeats of 2-fold"),
    "5x2-f": Wording("5×2 F test", "Alpaydin's F test on five repeats of 2-fold"),
    "mcnemar": Wording("McNemar's test", "McNemar's test, with the correction for continuity"),
}

FLAGS = {  # each completes a sentence about a cell, or about its value of a statistic
    "failed": "some replications failed, and are left out",
    "capped": "the run stopped at the cap, short of the wanted precision",
    "unmet": "the run stopped because the rule for stopping cannot be met",
    "repeated": "replications repeat each other, so the standard error is too small",
    "dominated": "a few replications carry the value, so it has no standard error",
    "skewed": "one extreme replication makes up much of the standard error, which may be too small",
    "rare": "there are too few events for a sure standard error",
    "partial": "the value is known for only some of the replications",
    "outdated": "the value is known to be wrong, and has to be computed again",
}


def statistic(name: str, metric: str = ERROR, candidates: Sequence[str] = ()) -> Wording:
    """Word a statistic of a metric, such as "AUC". An unknown name is that of a recorded value."""
    if name in STATISTICS:
        label, meaning = STATISTICS[name]
        return Wording(label.format(metric=metric), meaning.format(metric=metric))
    selected = re.fullmatch(r"p_selected_(\d+)", name)
    if selected:
        index = int(selected[1])
        candidate = f"“{candidates[index]}”" if index < len(candidates) else f"candidate {index}"
        return Wording(f"Chance of selecting {candidate}", f"How often {candidate} is selected.")
    call = re.fullmatch(r"(median|quantile|share)\s*\((.*)\)", name, re.IGNORECASE)
    if call:
        return _distribution(metric, *(each.strip() for each in call[2].split(",")))
    return recorded(name)


def recorded(name: str) -> Wording:
    """Word a value that the model records."""
    if name == "separated":
        return Wording(
            "Share separated",
            "The share of data sets with complete or quasi-complete separation of the classes, where "
            "logistic regression without a penalty has no finite weights.",
        )
    return Wording(name, f"The mean of {name}, which is recorded of the final model.")


def _distribution(metric: str, output: str, *numbers: str) -> Wording:
    """Word a median, a quantile, which has one number, or a share, which has two."""
    of = statistic(output, metric).label
    if output in STATISTICS:
        of = of[0].lower() + of[1:]
    if len(numbers) == 2:
        span = f"from {numbers[0]} to {numbers[1]}"
        return Wording(f"Share with {of} {span}", f"The share of data sets whose {of} is {span}.")
    if numbers:
        percent = f"{100 * float(numbers[0]):.10g}%"
        return Wording(f"{percent} quantile of {of}", f"In {percent} of data sets, the {of} is under this.")
    return Wording(f"Median {of}", f"In half of the data sets, the {of} is under this.")


def dimension(key: str) -> str:
    """Give a dimension's short name, such as "γ". A swept parameter keeps its own."""
    return DIMENSIONS[key].label if key in DIMENSIONS else key


def axis(key: str) -> str:
    """Give a dimension's name as an axis has it."""
    return DIMENSIONS[key].meaning if key in DIMENSIONS else key


def scheme(label: str, name: str | None = None) -> str:
    """Word a scheme's label, such as "kfold(repeats=10)", under another `name` if that is given.

    A label that the study chose stays as it is.
    """
    key, bracket, options = label.partition("(")
    if key not in SCHEMES:
        return label
    name = name or SCHEMES[key]
    if not bracket:
        return name
    options = re.sub(r"interval=([^,)]+)", lambda found: interval(found[1]).label, options)
    options = re.sub(r"test=([^,)]+)", lambda found: significance_test(found[1]).label, options)
    return f"{name} ({options}"


def method(label: str, n: int, gamma: float, folds: int | None = None) -> str:
    """Word a scheme at its effective ratio, such as "10-fold", "Leave-one-out" or "Hold-out, γ = 0.2"."""
    if math.isnan(gamma):
        return scheme(label)
    key = label.partition("(")[0]
    if key in ("loo", "5x2"):
        return scheme(label)
    if not folds:
        return f"{scheme(label)}, γ = {gamma:.3g}"
    if gamma > 0.5:
        name = f"inverted {folds:,}-fold"
    elif folds == n:
        name = "leave-one-out"
    else:
        name = f"{folds:,}-fold"
    if key == "kfold":
        return scheme(label, sentence(name))
    is_named_already = re.search(rf"(?<![\d,]){name}", label, re.IGNORECASE)
    return scheme(label) if is_named_already else f"{scheme(label)}, {name}"


def interval(name: str) -> Wording:
    """Word a kind of interval."""
    return INTERVALS.get(name, Wording(f"{name} interval", f"the interval “{name}”"))


def significance_test(name: str) -> Wording:
    """Word a test of two learners."""
    return TESTS.get(name, Wording(f"{name} test", f"the test “{name}”"))


def flags(text: str, statistic: str) -> list[str]:
    """Word those of a cell's flags that bear on a statistic. `text` is from the column `flags`."""
    raised = [flag.partition(":") for flag in text.split(";")]
    return [FLAGS[name] for name, _, about in raised if name in FLAGS and about in ("", statistic)]


def sentence(text: str) -> str:
    """Give the text a capital, and leave the rest of it alone."""
    return text[:1].upper() + text[1:]


def listing(texts: Iterable[str]) -> str:
    """Join texts as in "a, b and c"."""
    found = list(texts)
    if len(found) < 2:
        return "".join(found)
    return f"{', '.join(found[:-1])} and {found[-1]}"
