"""From a batch to what is kept of it: score each splitting by its path, select, and record."""

import contextlib
import traceback
from dataclasses import replace
from numbers import Real

import numpy as np

from cvdist.errors import InputError
from cvdist.kernels.selection import select
from cvdist.models.protocol import Batch, Model
from cvdist.simulation.members import Members, Path
from cvdist.simulation.outputs import OUTPUTS, Outcomes, fill_of
from cvdist.simulation.plain import FAILURES, FATAL, Replication
from cvdist.simulation.scores import MEASURED, Sheet, Tracebacks, score

RISK_VARIANCE = "risk variance"  # an outcome that goes only into the sums, and that no record can be named
NON_FINITE = "A loss or a risk was not finite.\n"


def has_fast_path(model: Model) -> bool:
    members = Members.of(model)
    return bool(members.score_batch or members.compiled_fitter)


@np.errstate(all="ignore")
def simulate(model: Model, batch: Batch) -> tuple[Outcomes, Tracebacks]:
    """A failure without a traceback was a non-finite result."""
    members, paths = Members.of(model), dict[Path, list[int]]()
    for s, splitting in enumerate(batch.splittings):
        paths.setdefault(members.path(splitting, bool(batch.inner)), []).append(s)
    found, tracebacks, variances = [], Tracebacks(), dict[int, float]()
    for path, at in paths.items():
        sheet = score(members, replace(batch, splittings=tuple(batch.splittings[s] for s in at)), path)
        found.append(_selected(sheet))
        tracebacks |= {(at[s], r): text for (s, r), text in sheet.tracebacks.items()}
        variances |= sheet.variances
    outcomes = found[0]
    if len(found) > 1:
        outcomes = Outcomes.empty(found[0] | found[1], (len(batch.splittings), len(batch)))
        for at, part in zip(paths.values(), found, strict=True):
            outcomes.place(at, 0, part)
    if batch.records:
        _add_records(outcomes, tracebacks, members, batch)
    if batch.measures_risk and batch.replications.start < MEASURED:
        outcomes[RISK_VARIANCE] = _risk_variances(outcomes.selected, variances, members, batch)
    return outcomes, tracebacks


def _selected(sheet: Sheet) -> Outcomes:
    estimate, risk, refit, selected = select(sheet.estimate, sheet.risk, sheet.risk_refit)
    outcomes = Outcomes(estimate=estimate, risk=risk, risk_refit=refit, selected=selected)
    for name, output in OUTPUTS.items():
        if output.of and (values := output.of(sheet)) is not None:
            values = np.take_along_axis(np.broadcast_to(values, sheet.estimate.shape), selected[None], axis=0)
            outcomes[name] = np.where(selected < 0, output.fill, values[0])
    if sheet.selected is not None:
        outcomes["selected"] = np.where(selected < 0, selected, sheet.selected)
    return outcomes


def _add_records(outcomes: Outcomes, tracebacks: Tracebacks, members: Members, batch: Batch) -> None:
    outcomes |= Outcomes.empty(batch.records, (len(batch.splittings), len(batch)))
    for r, index in enumerate(batch.replications):
        selected = outcomes.selected[:, r].copy()
        for candidate in np.unique(selected[selected >= 0]).tolist():
            cells = np.flatnonzero(selected == candidate)
            try:
                for name, value in Replication(members, batch, index).record(candidate).items():
                    outcomes[_known(name, value, batch)][cells, r] = value if np.isfinite(value) else np.nan
            except FATAL:
                raise
            except FAILURES:
                tracebacks |= dict.fromkeys(((s, index) for s in cells.tolist()), traceback.format_exc())
                for name, values in outcomes.items():
                    values[cells, r] = fill_of(name)


def _known(name: str, value: object, batch: Batch) -> str:
    if name not in batch.records:
        raise InputError(
            f"record returned {name!r}, which it did not at first. Always return the same names: "
            "NaN stands for no value."
        )
    if not isinstance(value, Real | np.bool_):
        raise InputError(f"record returned {value!r} for {name!r}. Return one number for each name.")
    return name


def _risk_variances(
    selected: np.ndarray, seen: dict[int, float], members: Members, batch: Batch
) -> np.ndarray:
    variances = np.full(selected.shape, np.nan)
    for r, index in enumerate(batch.replications[: MEASURED - batch.replications.start]):
        if np.isfinite(seen.get(index, np.nan)):
            variances[:, r] = seen[index]
        elif members.risk_variance or not members.risk:
            with contextlib.suppress(*FAILURES):  # it only serves a flag
                variances[:, r] = Replication(members, batch, index).risk_variance()
    return variances


def batch_length(model: Model, n: int, splittings: int) -> int:
    """How many replications to score at once: enough to hide Python's overhead, few enough for the cache."""
    values = n + len(model.candidates) * splittings
    return 1 << min(max((1 << 19) // values, 1).bit_length() - 1, 12)
