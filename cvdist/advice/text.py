"""The advice in plain words."""

import itertools
import math
import textwrap
from collections.abc import Iterator, Sequence

from cvdist.advice.answers import MARGINS, USUAL, Answer, Split
from cvdist.advice.assumptions import assumptions
from cvdist.errors import counted
from cvdist.models.population.model import Population
from cvdist.statistics.optimum import TIED_ERRORS

_WIDTH = 100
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


def describe(
    assessed: Population,
    compared: Population,
    knowing: Answer,
    choosing: Answer | None,
    warnings: Sequence[str],
    seconds: float,
) -> str:
    data = assessed.data
    task = f"{assessed.pool.classes} classes" if assessed.pool.classes else "regression"
    lines = [
        f"{data.file}: {len(data.y):,} rows, {counted(data.X.shape[1], 'input')}, "
        f"target {data.target.name!r} ({task}).",
        *_bullets([note.removeprefix(f"{data.file}: ") for note in assessed.notes]),
        *["", "1. To know the error of the model that you will ship", *_knowing(assessed, knowing)],
        *["", "2. To choose among candidates", *_choosing(compared, choosing)],
        *(["", "Warnings", *_bullets(warnings)] if warnings else []),
        *["", "Assumed", *_bullets(assumptions(assessed)), ""],
        *textwrap.wrap(_precision(knowing, seconds), _WIDTH),
    ]
    return "\n".join(lines).replace("\n\n\n", "\n\n")


def _knowing(model: Population, answer: Answer) -> Iterator[str]:
    advised, holdout = answer.advised, answer.holdout
    yield from _paragraph(
        f"Use {_full_name(advised)}. For {_learner(model)}, the simulated {_ERRORS[str(model.loss_name)]} is "
        f"{_figure(answer.risk)}, and this estimate of it typically misses by "
        f"{_figure(math.sqrt(advised.value))}.",
        _as_good(answer),
        _matters(answer),
    )
    yield from _code(advised)
    yield from _table(answer, "typical miss", root=True)
    if holdout and holdout is not advised:
        yield from _paragraph(_one_split(answer, holdout))
        yield from _code(holdout)


def _choosing(model: Population, answer: Answer | None) -> Iterator[str]:
    if answer is None:
        yield from _paragraph("There is one candidate, so nothing to choose. Name more with --estimator.")
        return
    yield from _paragraph(
        f"Use {_full_name(answer.advised)}. Shipping {_learner(model)} then gives a simulated "
        f"{_ERRORS[str(model.loss_name)]} of {_figure(answer.risk)}.",
        _as_good(answer),
        _matters(answer),
        "This depends on the candidates: name your own with --estimator." * model.is_built_in,
    )
    yield from _code(answer.advised)
    yield from _table(answer, "error shipped", root=False)


def _learner(model: Population) -> str:
    if not model.is_built_in:
        names = [*map(str, model.candidates)]
        return names[0] if len(names) == 1 else f"the winner of your {len(names)} candidates"
    kind = "a linear ridge classifier" if model.pool.classes else "linear ridge regression"
    if len(model.candidates) == 1:
        return kind
    alphas = [each.alpha for each in model.candidates]
    return f"{kind} with the winner of {len(alphas)} penalties ({min(alphas):g} to {max(alphas):g})"


def _full_name(split: Split) -> str:
    name = f"{split.name} cross-validation" if split.scheme == "kfold" else f"one {split.name}"
    how = "fit on one fold and test on the rest; " * split.name.startswith("inverted")
    return f"{name} ({how}γ = {split.gamma_effective:.2g}, {counted(split.fits, 'fit')})"


def _one_split(answer: Answer, best: Split) -> str:
    """Ratios within the margin are as good only where the simulation is precise enough to show it."""
    margin = MARGINS["mse_refit"] * best.value
    is_rough = best.se > 2 * margin
    reach = TIED_ERRORS * best.se if is_rough else max(margin, best.se)
    close = [
        s.gamma_effective for s in answer.splits if s.scheme == "holdout" and s.value - best.value <= reach
    ]
    text = f"If you can afford only one split, test on {best.gamma_effective:.0%} of the rows"
    if is_rough and len(close) > 1:
        return (
            f"{text}. That is a rough guess: {answer.replications:,} tables cannot tell {close[0]:.0%} from "
            f"{close[-1]:.0%}. Allow several times the --seconds."
        )
    return text + (f"; {close[0]:.0%} to {close[-1]:.0%} is about as good." if len(close) > 1 else ".")


def _as_good(answer: Answer) -> str:
    """Each unbroken run of ratios that are as good, for each kind of split."""
    runs = []
    for (_, is_inverted, as_good), run in itertools.groupby(answer.splits, _kind):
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


def _kind(split: Split) -> tuple[str, bool, bool]:
    return split.scheme, split.scheme == "kfold" and split.gamma_effective > 0.5, split.as_good


def _matters(answer: Answer) -> str:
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


def _table(answer: Answer, title: str, root: bool) -> Iterator[str]:
    """A mean squared error is shown as its root, which is in the units of the loss."""
    best = next(split for split in answer.splits if split.above_best == 0)
    names = dict.fromkeys(
        [*USUAL, *(split.name for split in (best, answer.holdout, answer.advised) if split)]
    )
    yield f"     {'split':<18}{'fits':>7}{title:>15}{'above the best':>18}"
    for name in sorted(names, key=lambda name: split.fits if (split := answer.named(name)) else math.inf):
        if (split := answer.named(name)) is None:
            why = "fits failed" if name in answer.failed_splits else "too slow to simulate in this time"
            yield f"     {name:<18}{why:>40}"
            continue
        value, excess, se = split.value, split.above_best, split.above_best_se
        if root:
            value, excess, se = value**0.5, (1 + excess) ** 0.5 - 1, se / (2 * (1 + excess) ** 0.5 or 1)
        above = f"{excess:.1%} ± {se:.1%}" if excess or se else "the best"
        mark = "  <- advised" * (split is answer.advised)
        yield f"     {name:<18}{split.fits:>7,}{_figure(value):>15}{above:>18}{mark}"
    yield ""


def _precision(knowing: Answer, seconds: float) -> str:
    relative = knowing.advised.se / (2 * knowing.advised.value or 1)
    return (
        f"Simulated {knowing.replications:,} tables like yours in {seconds:.0f} s, which gives the "
        f"typical miss to ±{relative:.1%}. Each ± is one standard error; four times the time would halve it."
        " With --replications, the answer is the same at every run."
    )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:#.3g}"


def _code(split: Split) -> list[str]:
    return ["", f"     {split.code}", ""]


def _paragraph(*sentences: str) -> list[str]:
    text = " ".join(filter(None, sentences))
    return textwrap.wrap(text, _WIDTH, initial_indent="   ", subsequent_indent="   ", break_on_hyphens=False)


def _bullets(items: Sequence[str]) -> Iterator[str]:
    for item in items:
        yield from textwrap.wrap(item, _WIDTH, initial_indent="   - ", subsequent_indent="     ")
