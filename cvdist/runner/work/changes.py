"""An edited model, or other libraries, meeting a store's values: refused, or accepted and recorded."""

import datetime
import logging
from dataclasses import dataclass, replace

from cvdist.errors import printable
from cvdist.runner.batches import Case
from cvdist.runner.trial import Trial, facts
from cvdist.runner.trial.facts import Described
from cvdist.runner.work import growth
from cvdist.runner.work.compatibility import check_design, close, refusal
from cvdist.runner.work.identity import Identity, can_build, defaults_of, upgrades, versions_of
from cvdist.runner.work.recheck import Evidence, Pair, recheck
from cvdist.runner.work.request import Request
from cvdist.simulation.recipe import Recipe
from cvdist.store.ledger import Ledger
from cvdist.store.outdated import REVISION
from cvdist.store.records import Change, Layout, Manifest, point_key
from cvdist.store.series import series_of
from cvdist.study.cells import points_of
from cvdist.study.schema import Experiment
from cvdist.study.values import exact

log = logging.getLogger(__name__)

_ACCEPT = (
    "That is no proof. If you know that no value has changed, add --accept-changes (in Python, "
    "accept_changes=True): the work then goes on, and the store records the change. If not, put it back, or "
    "run the study into a new store with --reuse STORE."
)


@dataclass(frozen=True)
class Past:
    """An experiment as its store has it."""

    name: str
    manifest: Manifest
    ledger: Ledger

    @property
    def layout(self) -> Layout:
        return self.manifest.experiments[self.name]

    def __str__(self) -> str:
        return f"{self.name} in {self.ledger.backend}"

    def upgrades(self, now: dict[str, str]) -> tuple[list[str], bool]:
        """Also whether they need the user's word. cvdist's own never do, and none did in format 1."""
        found = upgrades(self.layout.facts.versions or self.manifest.versions[0], now)
        return list(found.values()), bool(self.layout.facts.versions and found.keys() - {"cvdist"})


def edits_of(request: Request, trial: Trial, old: Layout) -> list[str]:
    """The model is asked for its defaults only where they can matter."""
    then, now = Identity.stored(old), Identity.asked(request.recipe, {})
    if exact(now.given) != exact(then.given):
        now = replace(now, defaults=defaults_of(request, trial))
    return now.edits_since(then)


def check_unedited(old: Layout, experiment: Experiment, recipe: Recipe) -> None:
    """For a use that cannot record a change. The model is built in this process."""
    check_design(old, experiment, recipe)
    then, now = Identity.stored(old), Identity.asked(recipe, recipe.defaults([next(points_of(experiment))]))
    if edits := now.edits_since(then):
        raise refusal(
            edits, "", now.diff_since(then), "`cvdist show STORE -o FOLDER` writes the store's own study."
        )


def judged(
    past: Past,
    request: Request,
    trial: Trial,
    found: dict[str, Described],
    edits: list[str],
    *,
    is_repeatable: bool,
    accept: bool,
) -> list[Change]:
    """Refuse to go on beside values that would now be others. Returns what is to be recorded."""
    old, (upgraded, needs_word) = past.layout, past.upgrades(versions_of(request.recipe))
    what, diff = edits + upgraded, Identity.asked(request.recipe, {}).diff_since(Identity.stored(old))
    if edits and request.recipe.code and not old.sources:
        diff = "The store is from a release that kept no source, so there is no diff.\n"
    evidence = Evidence(difference=_other_facts(request, trial, found, old, bool(edits)))
    is_unseen = not old.facts.data_digests and any(each.data_digest for each in found.values())
    if (what or is_unseen or not old.facts.versions) and is_repeatable and not evidence.difference:
        iterative = any(each.iterative for each in found.values())
        evidence = recheck(trial, past.ledger, _pairs(past, request), iterative, bool(edits))
    if evidence.difference:
        raise refusal(what or ["a file or a library that it uses has changed"], str(evidence), diff)
    if (edits or needs_word) and not accept:
        raise refusal(what, str(evidence), diff, _ACCEPT)
    if what:
        log.warning("%s", printable(f"{past.name}: {'; '.join(what)}. {evidence} The store records this."))
    return [recorded(what, evidence, diff)] if what else []


def recorded(what: list[str], evidence: Evidence, diff: str) -> Change:
    return Change(date=datetime.date.today().isoformat(), what=what, evidence=str(evidence), diff=diff)


def brought_up_to_date(
    layout: Layout,
    request: Request,
    trial: Trial,
    found: dict[str, Described],
    accepted: list[Change],
    *,
    is_edited: bool,
) -> Layout:
    """With the model as it is now, which has been found to be the one that gave its values."""
    recipe, settings, defaults = request.recipe, layout.settings, defaults_of(request, trial)
    now, given = Identity.asked(recipe, defaults), {"params": recipe.params, "candidates": recipe.candidates}
    if not is_edited:  # what was written out stays so: a default may be another at other swept points
        given = {
            "params": settings.params | recipe.params,
            "candidates": recipe.candidates or settings.candidates,
        }
        before = layout.facts.defaults or {}
        defaults = defaults | {k: None for k, v in before.items() if defaults.get(k) not in (None, v)}
    digests = layout.facts.data_digests | {key: d for key, each in found.items() if (d := each.data_digest)}
    known = {"defaults": defaults, "versions": versions_of(recipe), "data_digests": digests}
    others = {text: each for text, each in layout.sources.items() if text != settings.model}
    return layout.model_copy(
        update={
            "settings": settings.model_copy(update=given | {"model": recipe.model}),
            "facts": layout.facts.model_copy(update=known),
            "source_hash": now.source_hash,
            "file_hashes": layout.file_hashes | now.files,
            "sources": others | now.sources,
            "changes": layout.changes + accepted,
            "revision": REVISION,
        }
    )


def _pairs(past: Past, request: Request) -> list[Pair]:
    """The series that the study no longer asks for count too, since they stay in the store."""
    records, pairs = tuple(past.layout.facts.records), []
    for series in series_of(past.name, past.layout):
        if past.ledger.marks(series) and (case := request.case_of(series)):
            pairs.append(Pair(series, replace(case, batch=replace(case.batch, records=records))))
    return pairs


def _other_facts(
    request: Request, trial: Trial, found: dict[str, Described], old: Layout, is_edit: bool
) -> str:
    digests = old.facts.data_digests
    if any(key in digests and digests[key] != each.data_digest for key, each in found.items()):
        return "The table is another, or is now read in another way."
    witness = growth.witness(request)
    has_sample = old.facts.sample and can_build(request.recipe, old, witness.recipe.values(witness.point))
    if has_sample and not close(old.facts.sample, trial.may(facts.sample, witness) or []):
        return "The model now draws other data from the same random stream, or none."
    cases = {point_key(at): wanted.case for at, wanted in request.series.items()} if is_edit else {}
    for index, key in enumerate(each for each in old.facts.truths if each in cases):
        if name := _other_member(trial, cases[key], old, key, is_first=not index):
            return f"The model's {name} is no longer the same."
    if is_edit and (old.facts.records or any(each.has_record for each in found.values())):
        now = trial.may(facts.record_names, [c for key, c in cases.items() if found[key].has_record]) or []
        if set(now) != set(old.facts.records):
            return f"The model's record gave {old.facts.records}, and now gives {now}."
    return ""


def _other_member(trial: Trial, case: Case, old: Layout, key: str, is_first: bool) -> str:
    """One that the statistics depend on, and that no replication would show."""
    now, then = trial.must(facts.described, [case], True), old.facts.truths[key]
    labels, has_own = then.candidates or old.facts.candidates, then.candidates or is_first
    same = {
        "list of candidates": now.candidates == labels if has_own else len(now.candidates) == len(labels),
        "best_risk": close(*([] if each.best_risk is None else [each.best_risk] for each in (now, then))),
        "true_candidate": now.true_index == then.true_index,
    }
    return next((name for name, is_same in same.items() if not is_same), "")
