"""Every candidate's scores for a batch, by each of the three paths. A failure costs only its own cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cvdist.errors import InputError
from cvdist.learners.compiled.sets import packed_values
from cvdist.models.batch import Batch, SampledScores, Scores, parts
from cvdist.models.model import Model, Path
from cvdist.schemes.data import Assessment
from cvdist.schemes.splitting import Splitting
from cvdist.simulation.failures import FAILURES, FATAL, Tracebacks, failure_text
from cvdist.simulation.fitter import Fitter, Fitting
from cvdist.simulation.nested import Procedure
from cvdist.simulation.view import DataView, assess, sets_at_once
from cvdist.truths.base import GAP_VARIANCE, NOISE_OUTPUTS, VARIANCE

_PART_VALUES = 1 << 22  # that the replications of one fitter may hold


@dataclass
class ScoreTable:
    """One metric's scores by (candidate, splitting, replication). NaN marks a failure.

    Nested selection counts as one candidate for each of its rules.
    """

    estimate: np.ndarray
    risk: np.ndarray
    risk_refit: np.ndarray  # the same for all splittings, so without that axis
    more: dict[str, np.ndarray] = field(
        default_factory=dict
    )  # further outputs, which broadcast to `estimate`
    selected: np.ndarray | None = None  # (rule, replication): what nested selection picks on all rows
    standard_error: np.ndarray | None = None  # of the estimate, where selection needs it
    tracebacks: Tracebacks = field(default_factory=dict)

    @classmethod
    def failed(cls, model: Model, batch: Batch) -> "ScoreTable":
        candidates = len(model.rules) if batch.inner else len(model.learners)
        shape = (candidates, len(batch.splittings), len(batch))
        table = cls(np.full(shape, np.nan), np.full(shape, np.nan), np.full(shape[::2], np.nan))
        if batch.inner:
            table.selected = np.full(shape[::2], -1, np.int16)
        return table

    @classmethod
    def joined(cls, tables: Sequence["ScoreTable"]) -> "ScoreTable":
        """Join the tables of consecutive replications."""
        if len(tables) == 1:
            return tables[0]
        whole = cls(
            np.concatenate([each.estimate for each in tables], axis=-1),
            np.concatenate([each.risk for each in tables], axis=-1),
            np.concatenate([each.risk_refit for each in tables], axis=-1),
        )
        for name in {name for each in tables for name in each.more}:
            pieces = [np.broadcast_to(each.more.get(name, np.nan), each.estimate.shape) for each in tables]
            whole.more[name] = np.concatenate(pieces, axis=-1)
        if tables[0].selected is not None:
            whole.selected = np.concatenate([each.selected for each in tables], axis=-1)
        if any(each.standard_error is not None for each in tables):
            whole.standard_error = np.concatenate([each._errors() for each in tables], axis=-1)
        whole.tracebacks = {key: text for each in tables for key, text in each.tracebacks.items()}
        return whole

    def _errors(self) -> np.ndarray:
        return np.full(self.estimate.shape, np.nan) if self.standard_error is None else self.standard_error

    def add(self, splitting: int, assessment: Assessment) -> None:
        self.estimate[:, splitting] = assessment.estimate
        self.risk[:, splitting] = assessment.risk
        if assessment.standard_error is not None:
            self.standard_error = self._errors()
            self.standard_error[:, splitting] = assessment.standard_error
        for name, values in assessment._asdict().items():
            if name not in ("estimate", "risk", "standard_error") and values is not None:
                self.more.setdefault(name, np.full(self.estimate.shape, np.nan))[:, splitting] = values
                self.estimate[:, splitting] += 0 * values  # an estimate fails with its interval


def score(model: Model, batch: Batch, path: Path) -> list[ScoreTable]:
    """Return a table for each of the model's scored metrics."""
    if path is Path.FUSED:
        return [_fused_or_apart(model, batch)]
    size = 1 if path is Path.PLAIN else _replications_at_once(model, batch)
    return _joined([_fitted(model, part, path) for part in parts(batch, size)])


def score_plainly(model: Model, batch: Batch) -> tuple[Scores, Tracebacks]:
    """Score the first metric by the plain loop, which every faster path must equal."""
    with np.errstate(all="ignore"):
        table = score(model, batch, Path.PLAIN)[0]
    return Scores(table.estimate, table.risk, table.risk_refit), table.tracebacks


def view_of(fitter: Fitting, model: Model, batch: Batch) -> DataView:
    owners = np.arange(len(batch))
    view = DataView(fitter, model, batch, batch.splittings, batch.n, owners, batch.keys("splits"))
    if not batch.inner:
        return view
    return DataView(Procedure(view, batch.inner), model, batch, batch.splittings, batch.n, owners, view.keys)


def _replications_at_once(model: Model, batch: Batch) -> int:
    """Allow for more than a replication holds, since parts that stay in the cache are the quickest."""
    inputs = model.source.input_count(batch.n)
    truths = {id(each): each for m in model.metrics for each in (model.truth(m, c) for c in model.learners)}
    values = packed_values(4 * batch.n, inputs) + sum(
        each.values_held(batch.n, inputs) for each in truths.values()
    )
    return min(sets_at_once(model, batch.splittings), _PART_VALUES // values)


def _joined(parts: Sequence[list[ScoreTable]]) -> list[ScoreTable]:
    return [ScoreTable.joined(tables) for tables in zip(*parts, strict=True)]


def _halves(batch: Batch) -> list[Batch]:
    return list(parts(batch, -(-len(batch) // 2)))


def _fitted(model: Model, batch: Batch, path: Path) -> list[ScoreTable]:
    """Score a batch by its fits. After an exception, go by halves until it is pinned to one replication."""
    tables = [ScoreTable.failed(model, batch) for _ in model.scored]
    try:
        _fill(tables, Fitter(model, batch, uses_kernels=path is Path.COMPILED), batch)
    except FATAL:
        raise
    except FAILURES:
        if len(batch) > 1:
            return _joined([_fitted(model, half, path) for half in _halves(batch)])
        _note(tables, batch, range(len(batch.splittings)), {0: failure_text()})
    return tables


def _fill(tables: list[ScoreTable], fitter: Fitter, batch: Batch) -> None:
    view = view_of(fitter, fitter.model, batch)
    for table, (risk, *noise) in zip(tables, view.final.risks.swapaxes(0, 1), strict=True):
        table.risk_refit[:] = risk
        table.more |= {name: values[:, None] for name, values in zip(NOISE_OUTPUTS, noise, strict=True)}
        if isinstance(view.fitter, Procedure):
            table.selected = view.fitter.selected
    final_errors = dict(fitter.errors)
    if len(final_errors) == len(batch):
        _note(tables, batch, range(len(batch.splittings)), final_errors)
        return
    alike: dict[Splitting, list[int]] = {}
    for s, splitting in enumerate(batch.splittings):
        alike.setdefault(splitting.shared, []).append(s)
    for shared, positions in alike.items():
        fitter.errors.clear()
        if shared.has_estimate:
            _assess_into(tables, view, positions, fitter.errors)
        _note(tables, batch, positions, final_errors | fitter.errors)


def _assess_into(
    tables: list[ScoreTable], view: DataView, positions: list[int], errors: dict[int, str]
) -> None:
    try:
        found = assess(view, range(len(tables)), [view.splittings[s] for s in positions])
    except FATAL:
        raise
    except FAILURES:
        if len(view) > 1:
            raise
        errors[0] = failure_text()  # the one replication's splits could not be made
        return
    for table, assessments in zip(tables, found, strict=True):
        for s, assessment in zip(positions, assessments, strict=True):
            table.add(s, assessment)


def _note(tables: list[ScoreTable], batch: Batch, positions: Sequence[int], errors: dict[int, str]) -> None:
    """Keep tracebacks, which are given by replication's position."""
    for table in tables:
        table.tracebacks |= {
            (s, batch.replications[r]): text for s in positions for r, text in errors.items()
        }


def score_fused(model: Model, batch: Batch) -> ScoreTable:
    """Call the model's fused kernel, and check its shapes: the compiled selection checks no bounds."""
    assert model.fused
    given = model.fused(batch)
    more = {}
    if isinstance(given, SampledScores):
        more = dict.fromkeys([VARIANCE, GAP_VARIANCE], given.variance[:, None])
        given = given.scores
    arrays = [np.require(each, np.float64, ["C", "W"]) for each in given]
    shape = (len(model.learners), len(batch.splittings), len(batch))
    found = [each.shape for each in arrays]
    expected = [shape, shape, shape[::2]]
    if found != expected:
        raise InputError(
            f"score_batch returned shapes {found}. Return estimate, risk and risk_refit of shapes {expected}."
        )
    estimate, risk, risk_refit = arrays
    return ScoreTable(estimate, risk, risk_refit, more)


def _fused_or_apart(model: Model, batch: Batch) -> ScoreTable:
    """Score a batch by the fused kernel. After an exception, go by halves to one cell's replication."""
    try:
        return score_fused(model, batch)
    except FATAL:
        raise
    except FAILURES:
        text = failure_text()
    if len(batch) > 1:
        return ScoreTable.joined([_fused_or_apart(model, half) for half in _halves(batch)])
    table = ScoreTable.failed(model, batch)
    table.risk_refit[:] = -np.inf  # it is shared by the splittings, so one must not fail the others
    if len(batch.splittings) == 1:
        return replace(table, tracebacks={(0, batch.replications[0]): text})
    half = len(batch.splittings) // 2
    for at in (slice(0, half), slice(half, None)):
        part = _fused_or_apart(model, replace(batch, splittings=batch.splittings[at]))
        table.estimate[:, at] = part.estimate
        table.risk[:, at] = part.risk
        table.risk_refit = np.maximum(table.risk_refit, part.risk_refit)
        table.tracebacks |= {(s + at.start, r): each for (s, r), each in part.tracebacks.items()}
    return table
