"""What the advice says of the splits, sentence by sentence."""

import itertools
import math
from typing import NamedTuple

from cvdist.advice.answers import GOOD_COVERAGE, LEVEL, MARGINS, USUAL, Answer, Split
from cvdist.advice.splits import BOOTSTRAPS
from cvdist.advice.table_model import TableModel
from cvdist.errors import counted
from cvdist.metrics.own import FunctionMetric
from cvdist.statistics.optimum import TIED_ERRORS

_ERRORS = {
    "squared": "mean squared error",
    "absolute": "mean absolute error",
    "zero_one": "error rate",
    "log": "log loss",
    "brier": "Brier score",
    "1-auc": "1 − AUC",
    "1-balanced_accuracy": "1 − balanced accuracy",
}
_HARDLY = {"mse_refit": 0.2, "risk_refit": 0.01}  # an excess below which a choice hardly matters
_BARS = {
    "rows": ("the interval from the rows' losses", "`losses`, each tested row's mean loss"),
    "corrected": ("Nadeau and Bengio's corrected interval", "the `scores` of cross_val_score"),
    "splits": ("the usual t interval over the folds", "the `scores` of cross_val_score"),
}


def loss_in_words(model: TableModel) -> str:
    loss = model.model.loss
    return f"loss {loss.name}" if isinstance(loss, FunctionMetric) else _ERRORS.get(loss.name, loss.words)


def error_bar(answer: Answer) -> str:
    """Say which error bar to report, and how well it covered."""
    if not answer.error_bars:
        return "No error bar could be simulated for this split and loss."
    bar, *others = answer.error_bars
    what, source = _BARS[bar.name]
    held = f"It held the true error in {bar.coverage:.1%} ± {bar.coverage_se:.1%} of the tables"
    if bar.split != answer.advised.name:
        held += f" under {bar.split}"
    for other in others:
        held += f"; {_BARS[other.name][0]} did in {other.coverage:.0%}"
    said = [f"As a {LEVEL:.0%} error bar, report {what}.", f"{held}."]
    if bar.coverage + bar.coverage_se < GOOD_COVERAGE:
        said.append("That falls short, and nothing tried did better: say so with it.")
    return " ".join([*said, f"From {source}:"])


def better_bootstrap(answer: Answer) -> str | None:
    """Name a bootstrap that clearly beats the advice. None is advised, as `cv` cannot give its estimate."""
    bootstraps = [split for split in answer.splits if split.scheme in BOOTSTRAPS]
    best = min(bootstraps, key=lambda split: split.value, default=None)
    if best is None or _most_above_best(best) > -MARGINS[answer.statistic]:
        return None
    gain = 1 - math.sqrt(best.value / answer.advised.value)
    return f"The {best.name} misses {gain:.0%} less, for {best.fits:,} fits, but scikit-learn lacks it."


def learner(model: TableModel, is_default: bool) -> str:
    """Name the model's learner, or the choice among its candidates."""
    count = len(model.labels)
    if not model.penalties:
        if count == 1:
            return model.labels[0]
        if is_default:
            return f"logistic regression with the winner of {count} penalties"
        return f"the winner of your {count} candidates"
    kind = "a linear ridge classifier" if model.pool.classes else "linear ridge regression"
    if count == 1:
        return kind
    alphas = model.penalties
    return f"{kind} with the winner of {count} penalties ({min(alphas):g} to {max(alphas):g})"


def full_name(split: Split) -> str:
    """Name a split in full, as in "stratified 5-fold cross-validation (5 fits)"."""
    name = split.name
    if "GroupKFold" in split.code or "GroupShuffleSplit" in split.code:
        name = f"grouped {name}"
    if "Stratified" in split.code:
        name = f"stratified {name}"
    name = f"{name} cross-validation" if split.scheme == "kfold" else f"one {name}"
    cost = counted(split.fits, "fit")
    if split.name.startswith("inverted"):
        return f"{name} (fit on one fold and test on the rest; {cost})"
    return f"{name} ({cost})"


def one_split(answer: Answer, best: Split, units: str, is_timed: bool) -> str:
    """Say which single hold-out is best, and which ratios the simulation cannot tell from it."""
    margin = MARGINS["mse_refit"] * best.value
    is_rough = best.se > 2 * margin
    reach = TIED_ERRORS * best.se if is_rough else max(margin, best.se)
    holdouts = [split for split in answer.splits if split.scheme == "holdout"]
    close = [split.gamma_effective for split in holdouts if split.value - best.value <= reach]
    text = f"If you can afford only one split, test on {best.gamma_effective:.0%} of the {units}"
    if len(close) < 2:
        return f"{text}."
    if not is_rough:
        return f"{text}; {close[0]:.0%} to {close[-1]:.0%} is about as good."
    remedy = "Allow several times the --seconds" if is_timed else "Raise --replications several times over"
    return (
        f"{text}. That is a rough guess: {answer.replications:,} tables cannot tell {close[0]:.0%} from "
        f"{close[-1]:.0%}. {remedy}."
    )


class _Kind(NamedTuple):
    """What the splits of one run have in common."""

    scheme: str
    is_repeated: bool
    is_inverted: bool
    as_good: bool

    @classmethod
    def of(cls, split: Split) -> "_Kind":
        is_inverted = split.scheme == "kfold" and split.gamma_effective > 0.5
        return cls(split.scheme, is_repeated(split), is_inverted, split.as_good)


def those_as_good(answer: Answer) -> str:
    """List each unbroken run of ratios that are as good as the best, for each kind of split."""
    advisable = [split for split in answer.splits if split.scheme not in BOOTSTRAPS]
    advisable.sort(key=lambda split: (split.scheme, is_repeated(split), split.gamma_effective))
    runs = []
    for kind, run in itertools.groupby(advisable, _Kind.of):
        splits = list(run)
        if not kind.as_good or splits == [answer.advised]:
            continue
        if kind.scheme == "kfold" and not kind.is_inverted:
            splits.reverse()  # the fewest folds first
        runs.append(f"{splits[0].name} to {splits[-1].name}" if len(splits) > 1 else splits[0].name)
    if not runs:
        return "Every other split did at least a little worse."
    return f"As good, or too close to tell: {'; '.join(runs)}."


def is_repeated(split: Split) -> bool:
    return "×" in split.name


def hardly_matters(answer: Answer) -> str | None:
    """Say that the choice hardly matters, where the simulation is precise enough to show it."""
    usual = [split for split in map(answer.named, USUAL) if split]
    close = [split.name for split in usual if _most_above_best(split) <= _HARDLY[answer.statistic]]
    if len(close) < 2:
        return None
    if len(close) == len(usual):
        return "The choice hardly matters here: any of the usual splits will do."
    return f"The choice between {', '.join(close[:-1])} and {close[-1]} hardly matters."


def precision(knowing: Answer, seconds: float, is_timed: bool) -> str:
    """Say how much was simulated, and how precise that makes the advice."""
    relative = knowing.advised.se / (2 * knowing.advised.value or 1)
    if is_timed:
        more = "Four times the --seconds would halve that, and --replications gives a repeatable answer."
    else:
        more = "Four times the replications would halve that."
    return (
        f"Simulated {knowing.replications:,} tables like yours in {seconds:.0f} s, which gives the "
        f"RMSE to ±{relative:.1%}. {more} Each ± is one standard error of the simulation. It does not "
        "allow for the simulated tables being unlike the real population."
    )


def _most_above_best(split: Split) -> float:
    return split.above_best + TIED_ERRORS * split.above_best_se
