"""Asking the model whether it is still the one that gave an experiment's stored values."""

from cvdist.runner.cases import Case
from cvdist.runner.trial import facts
from cvdist.runner.work.compatibility import close
from cvdist.runner.work.request import Request
from cvdist.runner.work.sameness.recheck import Evidence, Pair, recheck
from cvdist.runner.work.sameness.spelling import can_build
from cvdist.runner.work.sameness.verdict import Answer, Verdict
from cvdist.runner.work.stored import StoredExperiment
from cvdist.runner.work.trial_results import TrialResults
from cvdist.store.records import Layout, Truth, point_key


def evidence_on(
    verdict: Verdict, stored: StoredExperiment, request: Request, findings: TrialResults
) -> Evidence:
    """Compare what the model says of itself and, if the verdict asks for that, some finished values."""
    difference = _other_data(stored.layout, request, findings)
    if not difference and verdict.is_edit:
        difference = _other_members(stored.layout, request, findings)
    if difference:
        return Evidence(difference=difference)
    if verdict.answer is Answer.SAME:
        return Evidence()
    return recheck(findings, stored.ledger, _pairs(stored, request), verdict.may_be_local)


def _pairs(stored: StoredExperiment, request: Request) -> list[Pair]:
    """The series that the study no longer asks for count too, since they stay in the store."""
    pairs = []
    for series in stored.series.values():
        case = request.case_of(series) if stored.ledger.marks(series) else None
        if case:
            pairs.append(Pair(series, case))
    return pairs


def _other_data(layout: Layout, request: Request, findings: TrialResults) -> str | None:
    digests = layout.facts.data_digests
    if any(key in digests and digests[key] != each.data_digest for key, each in findings.points.items()):
        return "The table is another, or is now read in another way."
    witness = request.witness()
    if layout.facts.sample and can_build(request.recipe, layout, witness.recipe.values(witness.point)):
        sample = findings.trial.may(facts.sample, witness) or []
        if not close(layout.facts.sample, sample):
            return "The model now draws other data from the same random stream, or none."
    return None


def _other_members(layout: Layout, request: Request, findings: TrialResults) -> str | None:
    """Look for a change that the statistics depend on, and that no replication would show."""
    cases = {point_key(position): wanted.case for position, wanted in request.series.items()}
    labels: list[str] | None = layout.facts.candidates  # which are those of the first point
    for key, truth in layout.facts.truths.items():
        if key in cases:
            count = len(layout.facts.candidates)
            member = _other_member(findings, cases[key], truth, truth.candidates or labels, count)
            if member:
                return f"The model's {member} is no longer the same."
            labels = None
    recording = [case for key, case in cases.items() if findings.points[key].has_record]
    if recording or layout.facts.records:
        names = findings.trial.may(facts.record_names, recording) or []
        if set(names) != set(layout.facts.records):
            return f"The model's record gave {layout.facts.records}, and now gives {names}."
    return None


def _other_member(
    findings: TrialResults, case: Case, then: Truth, labels: list[str] | None, count: int
) -> str | None:
    """Name a member that differs at one swept point. Where its `labels` are unknown, their count is not."""
    now = findings.trial.must(facts.described, [case], True)
    has_same_candidates = now.candidates == labels if labels else len(now.candidates) == count
    if not has_same_candidates:
        return "list of candidates"
    if not close(_listed(now.best_risk), _listed(then.best_risk)):
        return "best_risk"
    if now.true_index != then.true_index:
        return "true_candidate"
    return None


def _listed(value: float | None) -> list[float]:
    return [] if value is None else [value]
