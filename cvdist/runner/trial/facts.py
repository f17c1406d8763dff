"""The questions of a trial. Each builds the model, and so runs where that is safe."""

import contextlib
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cvdist.errors import InputError
from cvdist.metrics.base import Metric, RowMetric
from cvdist.metrics.own import OwnLoss
from cvdist.models.model import Model, Path
from cvdist.models.records import SEPARATED
from cvdist.runner.cases import Case, simulate_with_warnings
from cvdist.schemes.intervals import OF_ROW_LOSSES
from cvdist.schemes.splitting import Splitting
from cvdist.simulation import engine_check as engines
from cvdist.simulation.contract import CHECKS, Broken, Misleading
from cvdist.simulation.engine_check import Objection
from cvdist.simulation.failures import FAILURES
from cvdist.simulation.final import lacks_worst_value, width
from cvdist.simulation.fitter import Fitter
from cvdist.simulation.scores import view_of
from cvdist.simulation.simulate import recorded
from cvdist.simulation.suitability import check_order_in_time, check_test
from cvdist.store.records import MetricFacts

_CHEAP = ("repeatability", "losses of rows", "inputs", "fast path")
_MOST_VALUES = 10_000_000  # of all candidates at a time, which keeps a worker under 1 GB
_TRIES = 20  # replications, to find one that does not fail
_CHECKED_POINTS = 12  # at each n, in the comparison of the engines
_CHECKED_FITS = 400  # of scikit-learn's in that comparison, unless one replication of each size takes more


class Described(NamedTuple):
    """What the model says of itself at one swept point."""

    candidates: list[str]
    compared: list[str] | None  # the two candidates, where `candidates` has only their difference
    best_risk: float | None
    true_index: int | None
    engines: list[str]
    plain: set[str]  # the keys of the splittings that go through the plain loop
    estimated: tuple[str, ...]
    notes: list[str]
    solved: str | None
    data_digest: str | None
    has_record: bool
    iterative: bool
    metric: MetricFacts | None  # None for a user's own `loss`
    truth_outputs: tuple[str, ...]  # the further outputs that a sampled truth gives
    source_rows: int | None  # the rows of the table that samples are drawn from without replacement
    data_bytes: int  # of one replication's data, at the largest n of the cases


def described(cases: Sequence[Case], needs_truth: bool) -> Described:
    """Describe the model of one swept point, and refuse cases that it cannot do."""
    model = cases[0].build()
    metric = model.metrics[0]
    is_nested = bool(cases[0].batch.inner)
    for case in cases:
        model.source.check_n(case.batch.n)
        check_order_in_time(model, case.batch)
        for splitting in case.batch.splittings:
            _check_splitting(model, splitting)
            if not splitting.has_estimate and len(model.learners) > 1 and not (is_nested or model.compares):
                raise InputError(
                    f"there are {len(model.learners):,} candidates, and without a scheme there is nothing to "
                    'select by. Add inner = { scheme = "kfold", folds = 10 } to tune them, or compare them '
                    "with sweep.candidates."
                )
    try:
        best = _best_risk(model) if needs_truth else None
        true = model.true_index() if needs_truth and model.true_index and not model.compares else None
    except Exception as error:
        raise InputError(f"best_risk or true_candidate fails: {cases[0].recipe.describe(error)}") from error
    splittings = [each for case in cases for each in case.batch.splittings]
    sizes = [case.batch.n for case in cases]
    labels = [learner.label for learner in model.learners]
    return Described(
        candidates=[f"“{labels[1]}” minus “{labels[0]}”"] if model.compares else labels,
        compared=labels if model.compares else None,
        best_risk=best,
        true_index=true,
        engines=model.engines,
        plain={each.key for each in splittings if model.path(each, is_nested) is Path.PLAIN},
        estimated=model.estimated(metric),
        notes=[*model.notes, *_without_estimate(metric, splittings)],
        solved=model.source.solved,
        data_digest=model.source.data_digest,
        has_record=model.record is not None or model.counts_separation,
        iterative=model.iterative,
        metric=_metric_facts(model),
        truth_outputs=model.noise_outputs(metric),
        source_rows=model.source.finite_rows,
        data_bytes=8 * max(sizes) * (1 + model.source.input_count(min(sizes))) if model.engines else 0,
    )


def _metric_facts(model: Model) -> MetricFacts | None:
    metric = model.metrics[0]
    if not model.compares:
        return None if isinstance(metric, OwnLoss) else MetricFacts(words=metric.words, ideal=metric.ideal)
    name = "loss" if isinstance(metric, OwnLoss) else metric.words
    ideal = metric.ideal if isinstance(metric.ideal, str) else 0.0
    return MetricFacts(words=f"difference in {name}", ideal=ideal)


def _check_splitting(model: Model, splitting: Splitting) -> None:
    for metric in model.scored:
        _check_meaning(metric, splitting)
        check_test(metric, splitting)
    count = len(model.learners)
    if not splitting.is_of_paper and count * width(splitting) > _MOST_VALUES:
        raise InputError(
            f"{splitting.kind} at n = {splitting.n:,} holds {width(splitting):,} values for each of "
            f"{count:,} candidates, which is past the limit of {_MOST_VALUES:,} in all. List fewer."
        )


def _check_meaning(metric: Metric, splitting: Splitting) -> None:
    interval = splitting.interval
    if interval and interval.name in OF_ROW_LOSSES and not isinstance(metric, RowMetric):
        raise InputError(
            f'interval = "{interval.name}" needs a loss for each row, and {metric.name} is one of a whole '
            'set. Use "splits" or "corrected".'
        )


def _without_estimate(metric: Metric, splittings: Sequence[Splitting]) -> list[str]:
    if not (metric.has_estimate and any(lacks_worst_value(metric, each) for each in splittings)):
        return []
    return [
        f"632+ gives no estimate of the {metric.words}. It needs a metric that is simply better "
        "when higher, or when lower."
    ]


def _best_risk(model: Model) -> float | None:
    """Return the lowest loss that any candidate can reach. It says nothing of another metric."""
    is_loss = model.reports_loss or model.metrics[0].name == model.loss.name
    if not (model.best_risks and is_loss):
        return None
    risks = model.best_risks()
    best = float(risks[1] - risks[0] if model.compares else np.min(risks))
    return best if math.isfinite(best) else None


def record_names(cases: Sequence[Case]) -> list[str]:
    """Collect the names from every candidate's fit, in each case's first replication that does not fail."""
    names: dict[str, object] = {}
    for case in cases:
        model = case.build()
        if model.counts_separation:
            names[SEPARATED] = None
        for replication in range(_TRIES if model.record else 0):
            with contextlib.suppress(*FAILURES), warnings.catch_warnings(action="ignore"):
                for candidate in range(len(model.learners)):
                    names |= recorded(model, case.batch, replication, candidate)
                break
    return list(names)


def split_counts(cases: Sequence[Case]) -> dict[tuple[int, str], int]:
    """Count the splits that only the data tell, by n and the splitting's key."""
    counts = {}
    for case in cases:
        model = case.build()
        one = replace(case.batch, replications=range(1), inner=None)
        for each in (each for each in one.splittings if each.follows_data):
            try:
                with warnings.catch_warnings(action="ignore"):
                    view = view_of(Fitter(model, one, uses_kernels=False), model, one)
                    counts[each.n, each.key] = each.count_splits(view)
            except InputError:
                raise
            except FAILURES:
                continue
    return counts


def sample(case: Case) -> list[float]:
    """Return a few numbers of replication 0, or none where they are not the same twice."""
    first = _first_numbers(case)
    return first if first == _first_numbers(case) else []


def _first_numbers(case: Case) -> list[float]:
    with contextlib.suppress(*FAILURES):  # a replication may fail, and its data need not be numbers
        drawn = case.build().source.draw(case.at(range(1)).batch.keys("data")[0], case.batch.n)
        arrays = map(np.asarray, (drawn.y if drawn.given_y is None else drawn.given_y, drawn.X))
        numbers = np.concatenate([each.ravel()[:4] for each in arrays if each.dtype.kind in "biuf"])
        return [float(value) for value in numbers if np.isfinite(value)]
    return []


def data_bytes(case: Case, n: int) -> int:
    """Estimate the size of one replication's data at `n`, from a sample of the case's own size."""
    with contextlib.suppress(*FAILURES):  # a replication may fail, which is counted later
        drawn = case.build().source.draw(case.at(range(1)).batch.keys("data")[0], case.batch.n)
        return (np.asarray(drawn.X).nbytes + np.asarray(drawn.y).nbytes) * n // case.batch.n
    return 0


def faults(case: Case) -> dict[str, str]:
    """Make the cheap checks, and return the faults by check. One that would make results wrong is refused."""
    one_of_each_kind = {each.kind: each.trimmed(2) for each in case.batch.splittings}
    batch = replace(case.batch, replications=range(2), splittings=tuple(one_of_each_kind.values()))
    found = {}
    for title in _CHEAP:
        try:
            with warnings.catch_warnings(action="ignore"):
                CHECKS[title](case.build, batch)
        except Misleading as fault:
            raise InputError(str(fault)) from None
        except Broken as fault:
            found[title] = str(fault)
        except FAILURES:  # it does not apply, or these replications fail, which is counted later
            continue
    return found


def engine_check(cases: Sequence[Case]) -> Objection | None:
    """Compare the two engines at every training size that the cases use.

    That the kernels would only hand every fit on is an objection where it holds for all the cases.
    """
    by_n: dict[int, list[Case]] = {}
    for case in cases:
        by_n.setdefault(case.batch.n, []).append(case)
    checked = [each for alike in by_n.values() for each in _spread(alike)]
    objections = []
    for case in checked:
        objection = _objection(case, _CHECKED_FITS // len(checked))
        if objection and objection.changes_values:
            return objection
        objections.append(objection)
    return objections[0] if objections and all(objections) else None


def _spread(cases: Sequence[Case]) -> list[Case]:
    """Keep every case with candidates or a metric of its own, and some of the others from first to last."""
    kept = set(np.linspace(0, len(cases) - 1, _CHECKED_POINTS).round().astype(int).tolist())
    for key in ("candidates", "loss", "metric"):
        kept |= set({repr(case.point.get(key)): position for position, case in enumerate(cases)}.values())
    return [cases[position] for position in sorted(kept)]


def _objection(case: Case, most_fits: int) -> Objection | None:
    """Use the first few replications or, where the model fails in those, the first in which it does not."""
    model = case.build()
    for some in (range(engines.MOST_REPLICATIONS), *(range(r, r + 1) for r in range(_TRIES))):
        with contextlib.suppress(*FAILURES), warnings.catch_warnings(action="ignore"):
            return engines.engine_check(model, case.at(some).batch, most_fits)
    return None


def recomputed(case: Case, ranges: Sequence[range]) -> np.ndarray:
    """The estimate, risk and risk_refit of some replications, by (3, splitting, replication)."""
    model = case.build()
    found = [simulate_with_warnings(model, case.at(each).batch).outcomes for each in ranges]
    return np.array(
        [np.hstack([each[name] for each in found]) for name in ("estimate", "risk", "risk_refit")]
    )
