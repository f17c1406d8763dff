"""Every candidate's scores for a batch, by each of the three paths. A failure costs only its own cells."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cvdist.errors import InputError
from cvdist.models.fits import Fitter
from cvdist.models.protocol import Batch, Model, Scores, parts
from cvdist.simulation.members import Members, Path
from cvdist.simulation.nested import Procedure
from cvdist.simulation.plain import FAILURES, FATAL, Replication
from cvdist.simulation.view import DataView, assess, sets_at_once

Tracebacks = dict[tuple[int, int], str]  # by (splitting's position, replication)

MEASURED = 8  # the first replications, in which the error of an estimated risk is measured
_UNDEFINED = (
    "{} is undefined on a test set, as on one that lacks a class. "
    "Give the scheme stratify = true or, for kfold, pool = true.\n"
)


@dataclass
class Sheet:
    """By (candidate, splitting, replication), with NaN for a failure. Nested selection is one candidate."""

    estimate: np.ndarray
    risk: np.ndarray
    risk_refit: np.ndarray  # the same for all splittings, so without that axis
    lower: np.ndarray | None = None
    upper: np.ndarray | None = None
    selected: np.ndarray | None = None  # by replication: what nested selection picks on all rows
    tracebacks: Tracebacks = field(default_factory=dict)
    variances: dict[int, float] = field(default_factory=dict)  # those that the plain loop saw, by replication

    @classmethod
    def failed(cls, members: Members, batch: Batch) -> "Sheet":
        shape = (1 if batch.inner else len(members.model.candidates), len(batch.splittings), len(batch))
        sheet = cls(np.full(shape, np.nan), np.full(shape, np.nan), np.full(shape[::2], np.nan))
        if any(each.interval for each in batch.splittings):
            sheet.lower, sheet.upper = np.full((2, *shape), np.nan)
        if batch.inner:
            sheet.selected = np.full(len(batch), -1, np.int16)
        return sheet

    @classmethod
    def joined(cls, sheets: Sequence["Sheet"]) -> "Sheet":
        """Of consecutive replications."""
        merged = {}
        for name, first in vars(sheets[0]).items():
            each = [getattr(sheet, name) for sheet in sheets]
            if isinstance(first, dict):
                merged[name] = {key: value for found in each for key, value in found.items()}
            elif first is not None:
                merged[name] = np.concatenate(each, axis=-1)  # type: ignore[assignment]
        return cls(**merged)  # type: ignore[arg-type]


def score(members: Members, batch: Batch, path: Path) -> Sheet:
    if path == "score_batch":
        return _fast_or_apart(members, batch)
    if path == "plain":
        return Sheet.joined([_fitted(members, one, _plain) for one in parts(batch, 1)])
    size = min(sets_at_once(members, batch.splittings), (1 << 22) // members.values_a_replication(batch.n))
    return Sheet.joined([_fitted(members, part, _compiled) for part in parts(batch, size)])


def score_plainly(model: Model, batch: Batch) -> tuple[Scores, Tracebacks]:
    """What a fast path must equal."""
    with np.errstate(all="ignore"):
        sheet = score(Members.of(model), batch, "plain")
    return Scores(sheet.estimate, sheet.risk, sheet.risk_refit), sheet.tracebacks


def view_of(fitter: Fitter, members: Members, batch: Batch) -> DataView:
    view = DataView(
        fitter, members, batch, batch.splittings, batch.n, np.arange(len(batch)), batch.keys("splits")
    )
    return replace(view, fitter=Procedure(view, batch.inner)) if batch.inner else view


def _plain(members: Members, batch: Batch) -> Fitter:
    return Replication(members, batch, batch.replications[0])


def _compiled(members: Members, batch: Batch) -> Fitter:
    assert members.compiled_fitter
    return members.compiled_fitter(batch)


def _fitted(members: Members, batch: Batch, make: Callable[[Members, Batch], Fitter]) -> Sheet:
    """After an exception, score by halves until it is pinned to one replication."""
    sheet = Sheet.failed(members, batch)
    try:
        _fill(sheet, make(members, batch), members, batch)
    except FATAL:
        raise
    except FAILURES:
        if len(batch) > 1:
            return Sheet.joined([_fitted(members, half, make) for half in parts(batch, -(-len(batch) // 2))])
        _note(sheet, batch, range(len(batch.splittings)), traceback.format_exc())
    return sheet


def _fill(sheet: Sheet, fitter: Fitter, members: Members, batch: Batch) -> None:
    view, plain = view_of(fitter, members, batch), fitter if isinstance(fitter, Replication) else None
    sheet.risk_refit[:] = view.refit_risk()
    if isinstance(view.fitter, Procedure):
        sheet.selected = view.fitter.selected
    if plain and plain.variance is not None:
        sheet.variances[batch.replications[0]] = plain.variance
    undefined, groups = _UNDEFINED.format(members.metric.name) if members.metric else "", {}  # type: ignore[var-annotated]
    whole_error = plain.error if plain else ""
    if not np.isfinite(sheet.risk_refit).all(axis=0).any():
        return _note(sheet, batch, range(len(batch.splittings)), whole_error or undefined)
    for s, splitting in enumerate(batch.splittings):
        groups.setdefault(splitting.shared, []).append(s)
    for positions in groups.values():
        if plain:
            plain.error = ""
        error = _assess_into(sheet, view, positions) or (plain.error if plain else "")
        _note(sheet, batch, positions, error or whole_error or undefined)


def _assess_into(sheet: Sheet, view: DataView, positions: list[int]) -> str:
    """Returns a traceback, if the splits of the one replication could not be made."""
    try:
        found = assess(view, [view.splittings[s] for s in positions])
    except FATAL:
        raise
    except FAILURES:
        if len(view) > 1:
            raise
        return traceback.format_exc()
    for s, (estimate, risk, lower, upper) in zip(positions, found, strict=True):
        if sheet.lower is not None and sheet.upper is not None and lower is not None and upper is not None:
            sheet.lower[:, s], sheet.upper[:, s], estimate = lower, upper, estimate + 0 * (upper - lower)
        sheet.estimate[:, s], sheet.risk[:, s] = estimate, risk
    return ""


def _note(sheet: Sheet, batch: Batch, positions: Sequence[int], text: str) -> None:
    for s in positions if text else ():
        for r in np.flatnonzero(np.isnan(sheet.estimate[:, s] + sheet.risk[:, s]).any(axis=0)):
            sheet.tracebacks[s, batch.replications[r]] = text


def score_fast(members: Members, batch: Batch) -> Scores:
    """`model.score_batch`, with its shapes checked: the compiled selection checks no bounds."""
    assert members.score_batch
    arrays = [np.require(each, np.float64, ["C", "W"]) for each in members.score_batch(batch)]
    shape = (len(members.model.candidates), len(batch.splittings), len(batch))
    found, expected = [each.shape for each in arrays], [shape, shape, shape[::2]]
    if found != expected:
        raise InputError(
            f"score_batch returned shapes {found}. Return estimate, risk and risk_refit of shapes {expected}."
        )
    return Scores(*arrays)


def _fast_or_apart(members: Members, batch: Batch) -> Sheet:
    """After an exception, score by halves until it is pinned to one replication of one splitting."""
    try:
        return Sheet(*score_fast(members, batch))
    except FATAL:
        raise
    except FAILURES:
        text = traceback.format_exc()
    if len(batch) > 1:
        return Sheet.joined([_fast_or_apart(members, half) for half in parts(batch, -(-len(batch) // 2))])
    sheet = Sheet.failed(members, batch)
    sheet.risk_refit[:] = -np.inf  # it is shared by the splittings, so one must not fail the others
    if len(batch.splittings) == 1:
        return replace(sheet, tracebacks={(0, batch.replications[0]): text})
    half = len(batch.splittings) // 2
    for at in (slice(0, half), slice(half, None)):
        part = _fast_or_apart(members, replace(batch, splittings=batch.splittings[at]))
        sheet.estimate[:, at], sheet.risk[:, at] = part.estimate, part.risk
        sheet.risk_refit = np.maximum(sheet.risk_refit, part.risk_refit)
        sheet.tracebacks |= {(s + at.start, r): each for (s, r), each in part.tracebacks.items()}
    return sheet
