"""How far a store has come."""

import math
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from cvdist.runner.jobs.holding import are_alive
from cvdist.runner.jobs.overview import overview
from cvdist.runner.stopping import outlook_of
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.lease import holder
from cvdist.store.ledger import SeriesState
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.series import series_of
from cvdist.store.tally import FAILURES_KEPT


@dataclass(frozen=True)
class Counts:
    complete: bool
    blocks_done: int
    blocks_total: int
    failed: int  # (cell, replication) pairs


@dataclass(frozen=True)
class Status(Counts):
    """The totals, and each experiment's share."""

    experiments: dict[str, Counts]
    failures: list[dict[str, Any]]  # the first few: `traceback`, and `replay`'s arguments
    writer: str | None  # who is writing to the store now
    queue: list[dict[str, str]]  # its jobs in the scheduler's queue: `id`, `state` and `reason`
    failed_jobs: list[dict[str, str]]  # the latest, while work is unfinished: `job`, `log` and its `tail`
    warnings: dict[str, int]  # how often the models gave each kind
    until: list[dict[str, Any]]  # each such series: `experiment`, `n`, `at`, `state`, `replications`, …


def status(store: StoreLike | Backend) -> Status:
    """Report a store's progress, failures and warnings. A run may be writing to it meanwhile."""
    backend = backend_at(store)
    manifest = read_manifest(backend)
    ledger = ledger_of(backend, manifest)
    experiments = {}
    warnings = Counter[str]()
    failures: list[dict[str, Any]] = []
    until = []
    for name, layout in manifest.experiments.items():
        counts = []
        for series in series_of(name, layout):
            state = ledger.read(series)
            counts.append(_counts(state))
            _add_examples(failures, _failures(state))
            warnings.update(state.tally.warnings)
            if series.stop:
                until.append(_until(backend, state, layout.settings.level))
        experiments[name] = _total(counts)
    total = _total(list(experiments.values()))
    writer = holder(backend, are_alive)
    queue, failed_jobs = overview(backend) if writer or not total.complete else ([], [])
    return Status(
        **asdict(total),
        experiments=experiments,
        failures=failures,
        writer=str(writer) if writer else None,
        queue=queue,
        failed_jobs=failed_jobs,
        warnings=dict(warnings.most_common()),
        until=until,
    )


def _counts(state: SeriesState) -> Counts:
    series = state.series
    missing = len(state.missing)
    return Counts(
        complete=not missing and not series.is_running,
        blocks_done=series.blocks - missing,
        blocks_total=series.blocks,
        failed=int(state.tally.failed[series.rows].sum()),
    )


def _total(counts: list[Counts]) -> Counts:
    return Counts(
        complete=all(each.complete for each in counts),
        blocks_done=sum(each.blocks_done for each in counts),
        blocks_total=sum(each.blocks_total for each in counts),
        failed=sum(each.failed for each in counts),
    )


def _add_examples(examples: list[dict[str, Any]], failures: list[dict[str, Any]]) -> None:
    """Keep the first few failures, and then those with a new traceback, so that one cause hides no other."""
    for failure in failures:
        is_new = all(failure["traceback"] != each["traceback"] for each in examples)
        if len(examples) < (2 * FAILURES_KEPT if is_new else FAILURES_KEPT):
            examples.append(failure)


def _failures(state: SeriesState) -> list[dict[str, Any]]:
    series = state.series
    found = []
    for key, replication, traceback in state.tally.failures:
        cell = next((cell for cell in series.cells if cell.splitting.key == key), None)
        if cell:
            place = {"experiment": series.experiment, "scheme": cell.scheme, "n": series.n}
            place |= {"gamma": str(cell.gamma), "at": series.point}
            found.append(place | {"replication": replication, "traceback": traceback})
    return found


def _until(backend: Backend, state: SeriesState, level: float) -> dict[str, Any]:
    """Describe a series under `until`. `needed` is a guess from the errors so far, or None."""
    series = state.series
    assert series.stop
    done = min(state.without_dropped().tally.counts.values())
    factor = outlook_of(backend, state, level).factor if done else math.inf
    return {
        "experiment": series.experiment,
        "n": series.n,
        "at": series.coordinates,
        "state": series.stop.state,
        "replications": done,
        "needed": math.ceil(factor * done) if factor < 1e12 else None,
        "cap": series.stop.cap,
        "reason": series.stop.reason,
    }
