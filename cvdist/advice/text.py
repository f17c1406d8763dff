"""The advice in plain words: what to do comes first, and then why."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from cvdist.advice import sentences, sizes
from cvdist.advice.answers import USUAL, Advice, Answer
from cvdist.advice.assumptions import assumptions
from cvdist.advice.curve import Curve, figure
from cvdist.advice.layout import Bullet, Heading, Inset, Listing, Paragraph, Passage
from cvdist.advice.sentences import loss_in_words
from cvdist.advice.splits import BOOTSTRAPS, Setting
from cvdist.errors import counted
from cvdist.grid import Grid
from cvdist.models.population.model import Population

_TOO_SLOW = "too slow to simulate in this time"


class Report(NamedTuple):
    advice: Advice
    assessed: Population
    compared: Population
    setting: Setting
    curve: Curve | None
    is_in_doubt: bool  # whether the table itself gave a warning

    def parts(self, seconds: float) -> tuple[Passage, ...]:
        advice, data, setting = self.advice, self.assessed.data, self.setting
        task = f"{self.assessed.pool.classes} classes" if setting.class_rows else "regression"
        rows = f"{setting.n:,} rows" + f" in {setting.groups:,} groups" * bool(setting.groups)
        inputs, use = counted(data.X.shape[1], "input"), "Read the warnings first. Where none applies, use"
        name = sentences.full_name(advice.knowing.advised)
        return (
            Paragraph(f"{data.file}: {rows}, {inputs}, target {data.target.name!r} ({task}).", ""),
            Paragraph(f"{use if self.is_in_doubt else 'Use'} {name}:", "", is_apart=True),
            Listing(advice.knowing.advised.code),
            *_section("Warnings", _bullets(advice.warnings)),
            *_section("Would more rows help?", self._sizes(self.curve) if self.curve else ()),
            *_section("1. To know the error of the model that you will ship", self._knowing(advice.knowing)),
            *_section("2. To choose among candidates", self._choosing(advice.choosing)),
            *_section("Notes", [Bullet(note.removeprefix(f"{data.file}: ")) for note in advice.notes]),
            *_section("Assumed", map(Bullet, assumptions(self.assessed))),
            Paragraph(sentences.precision(advice.knowing, seconds), "", is_apart=True),
        )

    def _knowing(self, answer: Answer) -> Iterator[Passage]:
        advised, holdout, model = answer.advised, answer.holdout, self.assessed
        yield _paragraph(
            f"For {sentences.learner(model)}, the simulated {loss_in_words(model)} is {figure(answer.risk)}, "
            f"and the advised estimate of it typically misses by {figure(math.sqrt(advised.value))}.",
            sentences.those_as_good(answer),
            sentences.matters(answer),
            sentences.bootstrap(answer),
        )
        if answer.by_rows is not None:
            change = (answer.by_rows - answer.risk) / abs(answer.risk or 1)
            yield Paragraph(
                f"That error is for new groups. A split by rows would report {figure(answer.by_rows)}, which "
                f"is {abs(change):.0%} {'lower' if change < 0 else 'higher'}. Within a group of "
                f"{self.setting.column!r}, errors have the correlation {model.pool.likeness:.2f}.",
                is_apart=True,
            )
        yield from self._table(answer, "typical miss", root=True)
        yield Paragraph(sentences.error_bar(answer), is_apart=True)
        yield from (Listing(bar.code) for bar in answer.error_bars[:1])
        if holdout and holdout is not advised:
            units = "groups" if self.setting.groups else "rows"
            yield Paragraph(sentences.one_split(answer, holdout, units), is_apart=True)
            yield Listing(holdout.code)

    def _choosing(self, answer: Answer | None) -> Iterator[Passage]:
        if answer is None:
            yield Paragraph("There is one candidate, so nothing to choose. Name more with --estimator.")
            return
        yield _paragraph(
            f"Use {sentences.full_name(answer.advised)}. Shipping {sentences.learner(self.compared)} then "
            f"gives a simulated {loss_in_words(self.compared)} of {figure(answer.risk)}.",
            sentences.those_as_good(answer),
            sentences.matters(answer),
            "This depends on the candidates: name your own with --estimator."
            * ("selection" in self.advice.summary.experiments),
        )
        yield Listing(answer.advised.code)
        yield from self._table(answer, "error shipped", root=False)

    def _table(self, answer: Answer, title: str, root: bool) -> Iterator[Passage]:
        """A mean squared error is shown as its root, which is in the units of the loss."""
        own, rows = (answer.holdout, answer.advised), []
        for split in sorted(answer.splits, key=lambda split: (split.scheme in BOOTSTRAPS, split.fits)):
            value, excess, se = split.value, split.above_best, split.above_best_se
            if root:
                value, excess, se = value**0.5, (1 + excess) ** 0.5 - 1, se / (2 * (1 + excess) ** 0.5 or 1)
            if split.name in USUAL or split in own or not (excess or se) or sentences.family(split) > 1:
                above = f"{excess:.1%} ± {se:.1%}" if excess or se else "the best"
                mark = "<- advised" * (split is answer.advised)
                rows.append([split.name, f"{split.fits:,}", figure(value), above, mark])
        yield Inset(Grid(["split", "fits", title, "above the best", ""], rows))
        if root and (untried := self._untried(answer)):
            yield Paragraph(f"Not tried: {untried}.")

    def _untried(self, answer: Answer) -> str:
        setting, names = self.setting, [*(split.name for split in answer.splits), *answer.failed_splits]
        if setting.groups:
            return ""
        wanted = {"10-fold": "10-fold", "leave-one-out": "leave-one-out", "×": "repeated K-fold"}
        wanted["bootstrap"] = "the bootstraps"
        wanted |= {".632+": "the .632+ bootstrap"} if any("bootstrap" in name for name in names) else {}
        missing = [words for part, words in wanted.items() if not any(part in name for name in names)]
        slow = [
            words
            for words in missing
            if words != "10-fold" and (words != "leave-one-out" or setting.can_leave_one_out)
        ]
        reasons = {"a test set could lack a class": [w for w in missing if w not in slow], _TOO_SLOW: slow}
        return "; ".join(f"{', '.join(each)} ({why})" for why, each in reasons.items() if each)

    def _sizes(self, curve: Curve) -> Iterator[Passage]:
        most, folds = curve.sizes.index[-1], Fraction(self.setting.usual()["gamma"][0]).denominator
        yield _paragraph(
            f"With {most:,} rows in place of {curve.n:,}, the {curve.loss} of "
            f"{sentences.learner(self.assessed)} changes by {curve.ranged(most, 'change')}."
            * bool(most > curve.n),
            "More rows here are more groups, of the same sizes." * bool(self.setting.groups),
            f"In brackets are {sizes.LEVEL:.0%} ranges. They include what your table leaves unknown, from "
            f"{2 * sizes.PAIRS} populations fitted to halves of it, but no pattern too faint for it to show. "
            f"The miss is that of {folds}-fold.",
        )
        yield curve


def _section(title: str, parts: Iterable[Passage]) -> list[Passage]:
    return [Heading(title), *found] if (found := list(parts)) else []


def _paragraph(*said: str) -> Paragraph:
    return Paragraph(" ".join(filter(None, said)))


def _bullets(items: Iterable[str]) -> Iterator[Passage]:
    """What follows a colon at the end of a line is code."""
    for item in items:
        text, _, code = item.partition(":\n")
        yield from (Bullet(f"{text}:"), Listing(code)) if code else [Bullet(text)]
