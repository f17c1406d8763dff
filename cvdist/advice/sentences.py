"""What the advice says of the splits, sentence by sentence."""

import itertools
import math
import re

from cvdist.advice.answers import LEVEL, MARGINS, NEARLY, USUAL, Answer, Split
from cvdist.advice.splits import BOOTSTRAPS
from cvdist.errors import counted
from cvdist.losses import name_of
from cvdist.models.population.model import Population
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
    "splits": ("the plain standard error over folds", "the `scores` of cross_val_score"),
}


def loss_in_words(model: Population) -> str:
    loss = model.loss_name
    return _ERRORS[loss] if isinstance(loss, str) else f"loss {name_of(loss)}"


def error_bar(answer: Answer) -> str:
    if not answer.error_bars:
        return "No error bar could be simulated for this split and loss."
    bar, *others = answer.error_bars
    what, source = _BARS[bar.name]
    under = f" under {bar.split}" * (bar.split != answer.advised.name)
    rest = "".join(f"; {_BARS[each.name][0]} did in {each.coverage:.0%}" for each in others)
    is_short = bar.coverage + bar.coverage_se < NEARLY
    return (
        f"As a {LEVEL:.0%} error bar, report {what}. It held the true error in {bar.coverage:.1%} ± "
        f"{bar.coverage_se:.1%} of the tables{under}{rest}. "
        + "That falls short, and nothing tried did better: say so with it. " * is_short
        + f"From {source}:"
    )


def bootstrap(answer: Answer) -> str:
    """No bootstrap is advised, since `cv` alone cannot give its estimate."""
    best = min((s for s in answer.splits if s.scheme in BOOTSTRAPS), key=lambda s: s.value, default=None)
    if not best or best.above_best + TIED_ERRORS * best.above_best_se > -MARGINS[answer.statistic]:
        return ""
    gain = 1 - math.sqrt(best.value / answer.advised.value)
    return f"The {best.name} misses {gain:.0%} less, for {best.fits:,} fits, but scikit-learn lacks it."


def learner(model: Population) -> str:
    if not model.is_built_in:
        names = [*map(str, model.candidates)]
        return names[0] if len(names) == 1 else f"the winner of your {len(names)} candidates"
    kind = "a linear ridge classifier" if model.pool.classes else "linear ridge regression"
    if len(model.candidates) == 1:
        return kind
    alphas = [each.alpha for each in model.candidates]
    return f"{kind} with the winner of {len(alphas)} penalties ({min(alphas):g} to {max(alphas):g})"


def full_name(split: Split) -> str:
    manner = "stratified " * ("Stratified" in split.code) + "grouped " * bool(
        re.search("Group[KS]", split.code)
    )
    name = (
        f"{manner}{split.name} cross-validation" if split.scheme == "kfold" else f"one {manner}{split.name}"
    )
    how = "fit on one fold and test on the rest; " * split.name.startswith("inverted")
    return f"{name} ({how}{counted(split.fits, 'fit')})"


def one_split(answer: Answer, best: Split, units: str) -> str:
    """Ratios within the margin are as good only where the simulation is precise enough to show it."""
    margin = MARGINS["mse_refit"] * best.value
    is_rough = best.se > 2 * margin
    reach = TIED_ERRORS * best.se if is_rough else max(margin, best.se)
    close = [
        s.gamma_effective for s in answer.splits if s.scheme == "holdout" and s.value - best.value <= reach
    ]
    text = f"If you can afford only one split, test on {best.gamma_effective:.0%} of the {units}"
    if is_rough and len(close) > 1:
        return (
            f"{text}. That is a rough guess: {answer.replications:,} tables cannot tell {close[0]:.0%} from "
            f"{close[-1]:.0%}. Allow several times the --seconds."
        )
    return text + (f"; {close[0]:.0%} to {close[-1]:.0%} is about as good." if len(close) > 1 else ".")


def those_as_good(answer: Answer) -> str:
    """Each unbroken run of ratios that are as good, for each kind of split."""
    runs = []
    advisable = [split for split in answer.splits if split.scheme not in BOOTSTRAPS]
    ordered = sorted(advisable, key=lambda s: (s.scheme, family(s), s.gamma_effective))
    for (_, _, is_inverted, as_good), run in itertools.groupby(ordered, _kind):
        splits = [*run]
        if as_good and splits != [answer.advised]:
            ends = dict.fromkeys(split.name for split in (splits[0], splits[-1]))
            runs.append(
                " to ".join(reversed(ends) if splits[0].scheme == "kfold" and not is_inverted else ends)
            )
    return (
        f"As good, or too close to tell: {'; '.join(runs)}."
        if runs
        else "Nothing else that was tried is as good."
    )


def _kind(split: Split) -> tuple[str, int, bool, bool]:
    return (
        split.scheme,
        family(split),
        split.scheme == "kfold" and split.gamma_effective > 0.5,
        split.as_good,
    )


def family(split: Split) -> int:
    return 3 if split.scheme in BOOTSTRAPS else 2 if "×" in split.name else 1


def matters(answer: Answer) -> str:
    """Says that the choice hardly matters only where the simulation is precise enough to show it."""
    usual = [split for name in USUAL if (split := answer.named(name))]
    close = [
        s.name for s in usual if s.above_best + TIED_ERRORS * s.above_best_se <= _HARDLY[answer.statistic]
    ]
    if len(close) < 2:
        return ""
    if len(close) == len(usual):
        return "The choice hardly matters here: any of the usual splits will do."
    return f"The choice between {', '.join(close[:-1])} and {close[-1]} hardly matters."


def precision(knowing: Answer, seconds: float) -> str:
    relative = knowing.advised.se / (2 * knowing.advised.value or 1)
    return (
        f"Simulated {knowing.replications:,} tables like yours in {seconds:.0f} s, which gives the "
        f"typical miss to ±{relative:.1%}. Each ± is one standard error of the simulation, and leaves out "
        "what your table leaves unknown. Four times the time would halve it. With --replications, the answer "
        "is the same at every run."
    )
