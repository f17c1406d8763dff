"""Comparing two fingerprints: the stored values are the same, must be checked again, or are different."""

import datetime
import difflib
import enum
from collections.abc import Iterator
from dataclasses import dataclass, replace

from cvdist.errors import InputError
from cvdist.runner.work.sameness.fingerprint import Fingerprint
from cvdist.runner.work.sameness.recheck import Evidence
from cvdist.store.records import Change, Program
from cvdist.study.values import canonical

_COMPUTE_NOTHING = ("zarr", "distributed")
_PUT_IT_BACK = (
    "Put it back (`cvdist show STORE` tells how it was), or give the experiment another name, or run the "
    "study into a new store with --reuse STORE, which takes whatever still holds."
)
_ACCEPT = (
    "That is no proof. If you know that no value has changed, add --accept-changes (in Python, "
    "accept_changes=True): the work then goes on, and the store records the change. If not, put it back, or "
    "run the study into a new store with --reuse STORE."
)
_COMPUTE_AGAIN = (
    "Old and new values are never mixed. To compute it again, give the experiment another name, or run the "
    "study into a new store with --reuse STORE, which takes the other experiments."
)
_GAINS_METRICS = "it was stored without metrics, so its results have no dimension for them"
_LOSES_METRICS = "it was stored with metrics, and now lists none"
_FOR_METRICS = "Give the experiment another name, or use a new store. There, more metrics can be added later."


class Answer(enum.Enum):
    SAME = "same"
    CHECK_AGAIN = "check again"
    DIFFERENT = "different"


@dataclass(frozen=True)
class Verdict:
    """Whether a study would give a store's values, and why not."""

    answer: Answer
    reasons: tuple[str, ...] = ()  # a clause for each thing that has changed
    finding: str = ""  # whole sentences, such as what came of computing some values again
    diff: str = ""  # of the user's code
    remedy: str = _PUT_IT_BACK
    still_stands: bool = False  # whether the stored values answer the study, as long as none is added
    is_edit: bool = False  # whether the user has changed the model
    may_be_local: bool = False  # whether the change may bear on some cells alone, so that a glance won't do
    needs_acceptance: bool = False  # whether it takes the user's word, even if the check agrees

    def after(self, evidence: Evidence, is_accepted: bool) -> "Verdict":
        """Settle the verdict by a check. It stays at CHECK_AGAIN where the user has yet to accept it."""
        if self.answer is Answer.DIFFERENT:
            return self
        checked = replace(self, finding=str(evidence))
        if evidence.difference:
            reasons = self.reasons or ("a file or a library that it uses has changed",)
            return replace(checked, answer=Answer.DIFFERENT, reasons=reasons)
        if self.needs_acceptance and not is_accepted:
            return replace(checked, remedy=_ACCEPT)
        return replace(checked, answer=Answer.SAME)

    def explanation(self) -> str:
        return f"{'; '.join(self.reasons)}. {self.finding}".rstrip()

    def refusal(self) -> InputError:
        gap = f"\n\n{self.diff}\n" if self.diff else " "
        return InputError(f"it differs from the store: {self.explanation()}{gap}{self.remedy}")

    def record(self, *events: str) -> Change:
        """Make the store's record of a change that was accepted, and of any `events` that go with it."""
        today = datetime.date.today().isoformat()
        return Change(date=today, what=[*events, *self.reasons], evidence=self.finding, diff=self.diff)


def compare(then: Fingerprint, now: Fingerprint) -> Verdict:
    """Judge stored values by the fingerprints alone. Nothing is computed."""
    if then.has_metrics != now.has_metrics:
        reason = _GAINS_METRICS if now.has_metrics else _LOSES_METRICS
        return Verdict(Answer.DIFFERENT, (reason,), remedy=_FOR_METRICS if now.has_metrics else _PUT_IT_BACK)
    conflicts = tuple(_conflicts(then, now))
    edits = () if conflicts else tuple(_edits(then, now))
    if then.corrections:
        is_wrong = any(each.wrong for each in then.corrections)
        return replace(_outdated(then), still_stands=not (is_wrong or conflicts or edits))
    if conflicts:
        return Verdict(Answer.DIFFERENT, conflicts)
    upgrades = _upgrades(then.libraries, now.libraries)
    is_older = then.revision < now.revision
    if is_older:
        upgrades.setdefault("cvdist", "an earlier release of cvdist computed it")
    if not edits and not upgrades:
        return Verdict(Answer.SAME, still_stands=True)
    return Verdict(
        Answer.CHECK_AGAIN,
        reasons=(*edits, *upgrades.values()),
        diff=_diff(then, now),
        still_stands=not edits,
        is_edit=bool(edits),
        may_be_local=bool(edits) or is_older,
        needs_acceptance=bool(edits or upgrades.keys() - {"cvdist"}),
    )


def _outdated(then: Fingerprint) -> Verdict:
    sentences = []
    for each in then.corrections:
        sentences.append(each.reason)
        schemes = ", ".join(sorted(each.schemes))
        if "*" in each.wrong:
            sentences.append(f"The stored values of {schemes} are wrong for that reason.")
        elif each.wrong:
            sentences.append(f"So some statistics of {schemes} are wrong (`cvdist summary` names them).")
    reason = "this release of cvdist would compute it otherwise"
    return Verdict(Answer.DIFFERENT, (reason,), " ".join(sentences), remedy=_COMPUTE_AGAIN)


def _conflicts(then: Fingerprint, now: Fingerprint) -> Iterator[str]:
    """Yield the changes that are certain to give other values."""
    if now.model != then.model and not (now.source_hash and then.source_hash):
        yield f"model was {then.model!r} and is now {now.model!r}"
        return
    for name, value in now.design.items():
        if name in then.design and canonical(then.design[name]) != canonical(value):
            yield _was_and_is(name, then.design[name], value)
    # The engines agree only to rounding. Candidates that are not estimators have just one.
    if now.engine != then.engine and (then.compiles_estimators or now.compiles_estimators):
        yield f"engine was {then.engine} and is now {now.engine}"


def _edits(then: Fingerprint, now: Fingerprint) -> Iterator[str]:
    """Yield the user's changes that may be harmless. A default that is written out is no change."""
    if not now.has_model_source_of(then):
        yield f"the source of the model {now.model} has changed"
    for text in now.rewritten_since(then):
        yield f"the content of {text} has changed"
    before = now.defaults | then.defaults | then.parameters
    after = now.defaults | now.parameters
    for key in sorted(now.parameters.keys() | then.parameters.keys()):
        if canonical(before.get(key)) == canonical(after.get(key)):
            continue
        if canonical(then.by_content(before.get(key))) != canonical(now.by_content(after.get(key))):
            name = key if key == "candidates" else f"params.{key}"
            yield _was_and_is(name, before.get(key), after.get(key))


def _was_and_is(name: str, old: object, new: object) -> str:
    def text(value: object) -> str:
        return "not set" if value is None else canonical(value)

    return f"{name} was {text(old)} and is now {text(new)}"


def _upgrades(then: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """Give a clause for each library that might now give other numbers."""

    def release(name: str, version: str) -> str:
        return version.rpartition(".")[0] if name == "python" else version

    return {
        name: f"{name} was {version} and is now {now[name]}"
        for name, version in then.items()
        if name in now and name not in _COMPUTE_NOTHING and release(name, now[name]) != release(name, version)
    }


def _diff(then: Fingerprint, now: Fingerprint) -> str:
    references = [(text, text) for text in now.rewritten_since(then) if text in now.sources]
    if not now.has_model_source_of(then) and then.model in then.sources:
        references.insert(0, (then.model, now.model))
    lines = [line for old, new in references for line in _diff_lines(then.sources[old], now.sources[new])]
    return "".join(f"{line}\n" for line in lines)


def _diff_lines(old: Program, new: Program) -> Iterator[str]:
    before = dict(old.files)
    main_text = before.pop(next(iter(before), ""), "")
    before[next(iter(new.files))] = main_text  # the main file may have been renamed
    for path in new.files | before:
        old_lines = before.get(path, "").splitlines()
        new_lines = new.files.get(path, "").splitlines()
        titles = (f"{path} (the store's)", f"{path} (now)")
        yield from difflib.unified_diff(old_lines, new_lines, *titles, n=2, lineterm="")
