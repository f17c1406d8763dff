"""The advice in plain words: what to do comes first, and then why."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from cvdist.advice import sentences, sizes
from cvdist.advice.answers import USUAL, Advice, Answer, Split
from cvdist.advice.assumptions import assumptions
from cvdist.advice.curve import Curve, figure
from cvdist.advice.layout import Bullet, Heading, Inset, Listing, Paragraph, Passage
from cvdist.advice.question import Question
from cvdist.advice.sentences import loss_in_words
from cvdist.advice.splits import BOOTSTRAPS
from cvdist.errors import counted
from cvdist.text_table import TextTable


class Report(NamedTuple):
    """The advice, and what else is needed to put it into words."""

    advice: Advice
    question: Question
    curve: Curve | None
    is_in_doubt: bool  # whether the table itself gave a warning
    is_timed: bool  # whether seconds sized the study, and not a number of replications

    def parts(self, seconds: float) -> tuple[Passage, ...]:
        advice = self.advice
        model = self.question.assessed
        use = "Read the warnings first. Where none applies, use" if self.is_in_doubt else "Use"
        notes = [Bullet(note.removeprefix(f"{model.data.file}: ")) for note in advice.notes]
        return (
            Paragraph(self._title(), indent=""),
            Paragraph(f"{use} {sentences.full_name(advice.knowing.advised)}:", indent="", is_apart=True),
            Listing(advice.knowing.advised.code),
            *_section("Warnings", _warnings(advice.warnings)),
            *_section("Would more rows help?", self._sizes(self.curve) if self.curve else ()),
            *_section("1. To estimate the error of your final model", self._knowing(advice.knowing)),
            *_section("2. To choose among candidates", self._choosing(advice.choosing)),
            *_section("Notes", notes),
            *_section("Assumed", map(Bullet, assumptions(model))),
            Paragraph(sentences.precision(advice.knowing, seconds, self.is_timed), indent="", is_apart=True),
        )

    def _title(self) -> str:
        data = self.question.assessed.data
        setting = self.question.setting
        rows = f"{setting.n:,} rows"
        if setting.groups:
            rows += f" in {setting.groups:,} groups"
        task = f"{len(setting.class_rows)} classes" if setting.class_rows else "regression"
        inputs = counted(data.X.shape[1], "input")
        return f"{data.file}: {rows}, {inputs}, target {data.target.name!r} ({task})."

    @property
    def _assessed_learner(self) -> str:
        return sentences.learner(self.question.assessed, self.question.has_default_learner)

    def _knowing(self, answer: Answer) -> Iterator[Passage]:
        model = self.question.assessed
        setting = self.question.setting
        yield _paragraph(
            f"For {self._assessed_learner}, the simulated {loss_in_words(model)} is {figure(answer.risk)}, "
            f"and the advised estimate of it has an RMSE of {figure(math.sqrt(answer.advised.value))}.",
            sentences.those_as_good(answer),
            sentences.hardly_matters(answer),
            sentences.better_bootstrap(answer),
        )
        if answer.by_rows is not None:
            change = (answer.by_rows - answer.risk) / abs(answer.risk or 1)
            yield Paragraph(
                f"That error is for new groups. A split by rows would report {figure(answer.by_rows)}, which "
                f"is {abs(change):.0%} {'lower' if change < 0 else 'higher'}. Within a group of "
                f"{setting.column!r}, errors have the correlation {model.pool.likeness:.2f}.",
                is_apart=True,
            )
        yield _table(answer, "RMSE of the estimate", root=True)
        untried = _untried(answer, self.question)
        if untried:
            yield Paragraph(f"Not tried: {'; '.join(untried)}.")
        yield Paragraph(sentences.error_bar(answer), is_apart=True)
        if answer.error_bars:
            yield Listing(answer.error_bars[0].code)
        if answer.holdout and answer.holdout is not answer.advised:
            units = "groups" if setting.groups else "rows"
            yield Paragraph(sentences.one_split(answer, answer.holdout, units, self.is_timed), is_apart=True)
            yield Listing(answer.holdout.code)

    def _choosing(self, answer: Answer | None) -> Iterator[Passage]:
        if answer is None:
            yield Paragraph("There is one candidate, so nothing to choose. Name more with --estimator.")
            return
        model = self.question.compared
        is_default = self.question.has_default_learner
        learner = sentences.learner(model, is_default)
        yield _paragraph(
            f"Use {sentences.full_name(answer.advised)}. The final model, {learner}, then "
            f"has a simulated {loss_in_words(model)} of {figure(answer.risk)}.",
            sentences.those_as_good(answer),
            sentences.hardly_matters(answer),
            "This depends on the candidates: name your own with --estimator." if is_default else None,
        )
        yield Listing(answer.advised.code)
        yield _table(answer, "error of the final model", root=False)

    def _sizes(self, curve: Curve) -> Iterator[Passage]:
        setting = self.question.setting
        most = curve.sizes.index[-1]
        folds = Fraction(setting.usual()["gamma"][0]).denominator
        said = []
        if most > curve.n:
            said.append(
                f"With {most:,} rows in place of {curve.n:,}, the {curve.loss} of "
                f"{self._assessed_learner} changes by {curve.ranged(most, 'change')}."
            )
        if setting.groups:
            said.append("More rows here are more groups, of the same sizes.")
        yield _paragraph(
            *said,
            f"In brackets are {sizes.LEVEL:.0%} ranges. They include what your table leaves unknown, from "
            f"{2 * sizes.PAIRS} populations fitted to halves of it, but no pattern too faint for it to show. "
            f"The RMSE is that of {folds}-fold.",
        )
        yield curve


def _table(answer: Answer, title: str, root: bool) -> Inset:
    """Tabulate the splits of most interest. With `root`, a mean square is shown in the units of the loss."""
    rows = []
    for split in sorted(answer.splits, key=lambda split: (split.scheme in BOOTSTRAPS, split.fits)):
        if not _is_shown(split, answer):
            continue
        value = split.value
        excess = split.above_best
        se = split.above_best_se
        if root:
            ratio = (1 + excess) ** 0.5
            value = value**0.5
            excess = ratio - 1
            se /= 2 * ratio or 1
        above = "the best" if _is_best(split) else f"{excess:.1%} ± {se:.1%}"
        mark = "<- advised" if split is answer.advised else ""
        rows.append([split.name, f"{split.fits:,}", figure(value), above, mark])
    return Inset(TextTable(["split", "fits", title, "above the best", ""], rows))


def _is_best(split: Split) -> bool:
    return split.above_best == 0 and split.above_best_se == 0


def _is_shown(split: Split, answer: Answer) -> bool:
    is_well_known = split.name in USUAL or split.scheme in BOOTSTRAPS or sentences.is_repeated(split)
    return is_well_known or split in (answer.holdout, answer.advised) or _is_best(split)


def _untried(answer: Answer, question: Question) -> list[str]:
    """List the well-known splits that were not tried, with a phrase for each reason."""
    if question.setting.groups:
        return []
    names = [*(split.name for split in answer.splits), *answer.failed_splits]

    def lacks(part: str) -> bool:
        return not any(part in name for name in names)

    unsuitable = ["10-fold"] if lacks("10-fold") else []
    slow = []
    if lacks("leave-one-out"):
        if question.setting.can_leave_one_out:
            slow.append("leave-one-out")
        else:
            unsuitable.append("leave-one-out")
    if lacks("×"):
        slow.append("repeated K-fold")
    if lacks("bootstrap"):
        slow.append("the bootstraps")
    elif lacks(".632+"):
        slow.append("the .632+ bootstrap")
    by_reason = {"a test set could lack a class": unsuitable, "too slow to simulate in this time": slow}
    return [f"{', '.join(splits)} ({reason})" for reason, splits in by_reason.items() if splits]


def _section(title: str, parts: Iterable[Passage]) -> list[Passage]:
    found = list(parts)
    return [Heading(title), *found] if found else []


def _paragraph(*said: str | None) -> Paragraph:
    return Paragraph(" ".join(sentence for sentence in said if sentence))


def _warnings(warnings: Iterable[str]) -> Iterator[Passage]:
    """Set each warning as a bullet. What follows a colon at the end of a line is code."""
    for warning in warnings:
        text, _, code = warning.partition(":\n")
        if code:
            yield Bullet(f"{text}:")
            yield Listing(code)
        else:
            yield Bullet(text)
