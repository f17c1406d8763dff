"""Planning one experiment: its layout in the store, and its missing blocks."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from cvdist.errors import printable
from cvdist.runner import sizes
from cvdist.runner.trial.trial import Trial
from cvdist.runner.work.growth import grown_layout, with_fingerprint
from cvdist.runner.work.missing import missing_work
from cvdist.runner.work.request import Request, with_engine_of
from cvdist.runner.work.reuse.matching import Search
from cvdist.runner.work.reuse.plan import plan_reuse, with_blocks_for
from cvdist.runner.work.sameness import spelling
from cvdist.runner.work.sameness.evidence import evidence_on
from cvdist.runner.work.sameness.fingerprint import Fingerprint
from cvdist.runner.work.sameness.verdict import Answer, Verdict, compare
from cvdist.runner.work.stored import StoredExperiment
from cvdist.runner.work.todo import ExperimentWork
from cvdist.runner.work.trial_results import try_model
from cvdist.simulation.recipe import METRIC, Recipe
from cvdist.store.records import Layout
from cvdist.study.cells import points_of
from cvdist.study.load import Study
from cvdist.study.schema import Experiment
from cvdist.study.values import exact

log = logging.getLogger(__name__)

_MOST_POINTS = 64  # at which a model is built, to learn which loss and candidates it picks


@dataclass(frozen=True)
class RunOptions:
    """What the user asks for beside the study."""

    retry_failed: bool = False
    accept_changes: bool = False
    reuse: tuple[StoredExperiment, ...] = ()


def plan_experiment(
    study: Study, name: str, stored: StoredExperiment | None, options: RunOptions
) -> tuple[Layout, ExperimentWork]:
    """Plan an experiment. Its model is tried only where there is something to add, or it has been edited."""
    experiment = study.experiments[name]
    recipe = study.recipes[name]
    sizes.check_memory(experiment)
    with Trial(name, recipe, experiment.timeout) as trial:
        if stored is None:
            request = Request(experiment, experiment.swept, recipe, study.seed, None)
            return _plan_additions(name, request, trial, Verdict(Answer.SAME), options)
        recipe = with_engine_of(stored.layout, recipe)
        verdict = _verdict(stored, experiment, recipe, trial)
        if verdict.answer is Answer.DIFFERENT and not verdict.still_stands:
            raise verdict.refusal()
        request = Request(experiment, experiment.swept, recipe, study.seed, stored)
        if not verdict.is_edit:
            spelling.check_spelling(request, trial, stored.layout)
        request = request.with_swept(spelling.respelt(request, trial, stored.layout))
        if verdict.still_stands and request.is_recorded:
            work = missing_work(name, request, stored.layout, options.retry_failed)
            if not work.blocks and not work.may_grow:
                _warn_if_outdated(name, verdict)
                return stored.layout, work
        if verdict.answer is Answer.DIFFERENT:
            raise verdict.refusal()
        return _plan_additions(name, request, trial, verdict, options)


def _verdict(stored: StoredExperiment, experiment: Experiment, recipe: Recipe, trial: Trial) -> Verdict:
    """Compare the fingerprints. The model is built, to learn its defaults, only where they can matter."""
    then = Fingerprint.of_store(stored.layout, stored.manifest)
    now = Fingerprint.of_study(experiment, recipe, defaults={})
    if exact(now.parameters) != exact(then.parameters):
        now = replace(now, defaults=_defaults(experiment, recipe, trial))
    return compare(then, now)


def _defaults(experiment: Experiment, recipe: Recipe, trial: Trial) -> dict[str, Any]:
    points = list(points_of(experiment)) if experiment.points <= _MOST_POINTS else []
    return trial.must(recipe.defaults, points)


def _check_same_task(stored: Layout, experiment: Experiment, defaults: dict[str, Any]) -> None:
    """Refuse other metrics where they turn the default learner from a regression to a classifier, or back."""
    if not experiment.metrics or experiment.candidates or "candidates" in experiment.sweep:
        return
    if set(experiment.swept[METRIC]) == set(stored.axes.sweep[METRIC]):
        return
    key = "candidates" if "loss" in experiment.params else "loss"
    before = (stored.facts.defaults or {}).get(key)
    if before and defaults.get(key) and before != defaults[key]:
        reason = "it names no candidates, and these metrics make the model pick other ones than it has stored"
        remedy = "Name the candidates that you mean, and give the experiment another name."
        raise Verdict(Answer.DIFFERENT, (reason,), remedy=remedy).refusal()


def _warn_if_outdated(name: str, verdict: Verdict) -> None:
    if verdict.answer is Answer.DIFFERENT:
        text = f"{name} is complete, but {verdict.explanation()} It cannot be extended. {verdict.remedy}"
        log.warning("%s", printable(text))


def _plan_additions(
    name: str, request: Request, trial: Trial, verdict: Verdict, options: RunOptions
) -> tuple[Layout, ExperimentWork]:
    """Try the model, settle the verdict on any stored values, and lay out what is to be added to them."""
    stored = request.stored
    experiment = request.experiment
    if not request.is_recorded:
        request.warn_of_left_out(name)
        request.warn_of_order(name)
    request, findings = try_model(request, trial)
    defaults = _defaults(experiment, request.recipe, trial)
    if stored:
        _check_same_task(stored.layout, experiment, defaults)
        verdict = verdict.after(evidence_on(verdict, stored, request, findings), options.accept_changes)
    if verdict.answer is not Answer.SAME:
        raise verdict.refusal()
    if verdict.reasons:
        log.warning("%s", printable(f"{name}: {verdict.explanation()} The store records this."))

    layout = stored.layout if stored and request.is_recorded else grown_layout(name, request, findings)
    now = Fingerprint.of_study(experiment, request.recipe, defaults)
    layout = with_fingerprint(layout, request, findings, now, verdict)
    offers = []
    if options.reuse:
        offers = Search(name, request, layout, findings, options.accept_changes).offers(options.reuse)
    if not stored and not experiment.block_size:
        layout = with_blocks_for(offers, layout)

    work = missing_work(name, request, layout, options.retry_failed, findings.canary)
    own = stored.ledger if stored else None
    reuse, layout = plan_reuse(offers, layout, work.blocks, own, takes_failed=not options.retry_failed)
    return layout, replace(work, reuse=reuse, data_bytes=findings.data_bytes, solved=tuple(findings.solved))
