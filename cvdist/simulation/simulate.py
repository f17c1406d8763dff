"""From a batch to what is kept of it: score each splitting by its path, select, and record."""

from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.kernels.selection import select
from cvdist.metrics.base import Metric, RowMetric
from cvdist.models.batch import Batch
from cvdist.models.model import Model, Path
from cvdist.models.records import SEPARATED
from cvdist.models.reports import LOWEST
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.comparison import compared
from cvdist.simulation.failures import FAILURES, FATAL, Tracebacks, failure_text
from cvdist.simulation.final import lacks_worst_value
from cvdist.simulation.outputs import OUTPUTS, Outcomes, fill_of
from cvdist.simulation.samples import Samples
from cvdist.simulation.scores import ScoreTable, score
from cvdist.simulation.selection import choose
from cvdist.simulation.separation import separated
from cvdist.truths.base import GAP, NOISE_OUTPUTS

_REASONS_KEPT = 100  # of a batch's undefined values. A store keeps fewer.


class Result(NamedTuple):
    """What a batch gave for one metric. A failure without a traceback was a value that is not finite."""

    outcomes: Outcomes
    tracebacks: Tracebacks


@np.errstate(all="ignore")
def simulate(model: Model, batch: Batch) -> list[Result]:
    """Return a result for each of the model's reports, all from the same fits."""
    by_path: dict[Path, list[int]] = {}
    for s, splitting in enumerate(batch.splittings):
        by_path.setdefault(model.path(splitting, bool(batch.inner)), []).append(s)
    with streams.global_generators_kept():
        found = []
        for path, positions in by_path.items():
            part = replace(batch, splittings=tuple(batch.splittings[s] for s in positions))
            found.append(_results(model, part, score(model, part, path)))
        results = [_merged(batch, list(by_path.values()), each) for each in zip(*found, strict=True)]
        if batch.records:
            _add_records(results, model, batch)
    return results


def batch_length(model: Model, n: int, splittings: int) -> int:
    """Return how many replications to score at once: enough to hide Python's overhead, few for the cache."""
    values = n + len(model.learners) * splittings
    return 1 << min(max((1 << 19) // values, 1).bit_length() - 1, 12)


def _results(model: Model, batch: Batch, tables: list[ScoreTable]) -> list[Result]:
    """Keep the selected candidate's values. The loss selects, and its table is the last."""
    if model.compares:
        tables = [compared(table) for table in tables]
    loss = tables[-1]
    if model.reports_loss and not model.asked and all(each.has_estimate for each in batch.splittings):
        estimate, risk, refit, selected = select(loss.estimate, loss.risk, loss.risk_refit)
        choices = {LOWEST: selected}
        cores = [Outcomes(estimate=estimate, risk=risk, risk_refit=refit, selected=selected)]
    else:
        choices = {rule: _choice(model, loss, rule) for rule in model.rules}
        cores = [_chosen(tables[m], model.metrics[m], batch, choices[rule]) for m, rule in model.reports]
    results = []
    for outcomes, (m, rule) in zip(cores, model.reports, strict=True):
        metric = model.metrics[m]
        _add_further_outputs(outcomes, tables[m], model.noise_outputs(metric))
        reasons = _reasons(model, metric, batch, outcomes, choices[rule], tables[m].tracebacks)
        results.append(Result(outcomes, reasons))
    return results


def _choice(model: Model, loss: ScoreTable, rule: str) -> np.ndarray:
    """Give by (splitting, replication) the table's candidate that a rule takes."""
    shape = loss.estimate.shape[1:]
    if loss.selected is not None:  # nested selection has applied the rules already
        return np.full(shape, model.rules.index(rule), np.int16)
    if len(loss.estimate) == 1:
        return np.zeros(shape, np.int16)
    return choose(rule, loss.estimate, loss.standard_error)


def _chosen(table: ScoreTable, metric: Metric, batch: Batch, choice: np.ndarray) -> Outcomes:
    """Take the chosen candidate's values of a metric. It is missing where one that it should have is not."""
    estimate = _of_choice(table.estimate, choice)
    risk = _of_choice(table.risk, choice)
    refit = _of_choice(table.risk_refit[:, None], choice)
    has_splits = np.array([each.has_estimate for each in batch.splittings])[:, None]
    is_sound = np.isfinite(refit) & (np.isfinite(risk) | ~has_splits)
    if metric.has_estimate:
        is_excused = np.array([lacks_worst_value(metric, each) for each in batch.splittings])[:, None]
        is_sound &= np.isfinite(estimate) | ~has_splits | is_excused
    values = {"estimate": estimate, "risk": risk, "risk_refit": refit}
    outcomes = Outcomes({name: np.where(is_sound, each, np.nan) for name, each in values.items()})
    outcomes["selected"] = np.where(is_sound, choice, -1).astype(np.int16)
    return outcomes


def _of_choice(values: np.ndarray, choice: np.ndarray) -> np.ndarray:
    """Take one candidate from (candidate, splitting or 1, replication), or NaN where the choice is −1."""
    values = np.broadcast_to(values, (len(values), *choice.shape))
    return np.where(choice < 0, np.nan, np.take_along_axis(values, choice[None], axis=0)[0])


def _add_further_outputs(outcomes: Outcomes, table: ScoreTable, noise_outputs: tuple[str, ...]) -> None:
    choice = outcomes.selected
    for name in noise_outputs:
        exact = table.risk_refit[:, None] * (name == GAP)  # a user's score_batch gives no variance
        outcomes[name] = _of_choice(table.more.get(name, exact), choice)
    for name, values in table.more.items():
        if name not in NOISE_OUTPUTS:
            outcomes[name] = _of_choice(values, choice)
    for name, output in OUTPUTS.items():
        if output.of:
            outcomes[name] = _of_choice(output.of(table), choice)
    if table.selected is not None:
        outcomes["selected"] = np.where(
            choice < 0, choice, np.take_along_axis(table.selected, choice, axis=0)
        )


def _reasons(
    model: Model, metric: Metric, batch: Batch, outcomes: Outcomes, choice: np.ndarray, tracebacks: Tracebacks
) -> Tracebacks:
    """Say why the first missing values are missing, where no exception does."""
    if outcomes.selected.min() >= 0:
        return {}
    reasons = dict(tracebacks)
    for r, s in np.argwhere(outcomes.selected.T < 0)[:_REASONS_KEPT].tolist():
        splitting = batch.splittings[s]
        culprit = model.loss if choice[s, r] < 0 else metric
        remedy = _remedy(culprit, splitting, "the scheme")
        if batch.inner and not isinstance(model.loss, RowMetric):  # it may have failed within a training set
            remedy += _remedy(model.loss, batch.inner.at(batch.n), "inner")
            culprit = model.loss if isinstance(culprit, RowMetric) else culprit
        if not isinstance(culprit, RowMetric):
            reasons.setdefault(
                (s, batch.replications[r]), f"{culprit.name} is undefined {culprit.undefined}.{remedy}\n"
            )
    return reasons


def _remedy(metric: Metric, splitting: Splitting, name: str) -> str:
    """Advise those options against undefined scores that a splitting could take, and does not have."""
    kind = splitting.kind
    if "pooled" in kind and splitting.inferences and not isinstance(metric, RowMetric):
        return " An interval or a test needs each fold's own score, even with pool. Use fewer folds."
    options = []
    has_several_test_rows = splitting.gamma_effective * splitting.n > 1.5
    if metric.task.classifies and has_several_test_rows and kind != "rolling" and "stratified" not in kind:
        options.append("stratify = true")
    if "folds" in kind and "pooled" not in kind:
        options.append("pool = true")
    if isinstance(metric, RowMetric) or not options:
        return ""
    return f" Give {name} {' or '.join(options)}, or larger test sets."


def _merged(batch: Batch, positions: list[list[int]], parts: tuple[Result, ...]) -> Result:
    """Put together the results of the paths, each of which has the splittings at some positions."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.outcomes)
    whole = Result(Outcomes.empty(names, (len(batch.splittings), len(batch))), {})
    for at, part in zip(positions, parts, strict=True):
        whole.outcomes.place(at, 0, part.outcomes)
        whole.tracebacks.update({(at[s], r): text for (s, r), text in part.tracebacks.items()})
    return whole


def recorded(model: Model, batch: Batch, replication: int, candidate: int) -> dict[str, object]:
    """Return what the model records of one candidate's fit to all of a replication's rows."""
    assert model.record
    samples = Samples(model.source, replace(batch, replications=range(replication, replication + 1)))
    return dict(model.record(model.learners[candidate].fit(samples.training(0, np.arange(batch.n)))))


def _add_records(results: list[Result], model: Model, batch: Batch) -> None:
    for outcomes, _ in results:
        outcomes |= Outcomes.empty(batch.records, (len(batch.splittings), len(batch)))
    if model.counts_separation and SEPARATED in batch.records:
        is_separated = separated(Samples(model.source, batch))
        for outcomes, _ in results:
            outcomes[SEPARATED][:] = np.where(outcomes.selected < 0, np.nan, is_separated)
    for r, replication in enumerate(batch.replications if model.record else ()):
        selected = np.array([outcomes.selected[:, r] for outcomes, _ in results])
        for candidate in np.unique(selected[selected >= 0]).tolist():
            try:
                values = _recorded_values(model, batch, replication, candidate)
                text = None
            except FATAL:
                raise
            except FAILURES:
                text = failure_text()
            for (outcomes, tracebacks), is_chosen in zip(results, selected == candidate, strict=True):
                for name, value in ({key: fill_of(key) for key in outcomes} if text else values).items():
                    outcomes[name][is_chosen, r] = value
                if text:
                    tracebacks.update({(s, replication): text for s in np.flatnonzero(is_chosen).tolist()})


def _recorded_values(model: Model, batch: Batch, replication: int, candidate: int) -> dict[str, float]:
    if not model.compares:
        return _checked(recorded(model, batch, replication, candidate), batch)
    first, second = (_checked(recorded(model, batch, replication, each), batch) for each in (0, 1))
    return {name: value - first.get(name, np.nan) for name, value in second.items()}


def _checked(values: dict[str, object], batch: Batch) -> dict[str, float]:
    checked = {}
    for name, value in values.items():
        if name not in batch.records:
            raise InputError(
                f"record returned {name!r}, which it did not at first. Always return the same names: "
                "NaN stands for no value."
            )
        if not isinstance(value, Real | np.bool_):
            raise InputError(f"record returned {value!r} for {name!r}. Return one number for each name.")
        checked[name] = float(value) if np.isfinite(float(value)) else np.nan
    return checked
