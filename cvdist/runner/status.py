"""How far a store has come."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from cvdist.runner.batch.holding import are_alive
from cvdist.runner.batch.overview import overview
from cvdist.statistics.stopping import judge
from cvdist.store.backends import Backend, StoreLike, backend_at
from cvdist.store.lease import holder
from cvdist.store.ledger import SeriesState
from cvdist.store.manifest import ledger_of, read_manifest
from cvdist.store.series import series_of
from cvdist.store.summary import stored_part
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


def status(store: StoreLike) -> Status:
    """Progress, failures and warnings, from the ledger alone. The store may be being written."""
    backend = backend_at(store)
    manifest = read_manifest(backend)
    ledger, experiments, warnings = ledger_of(backend, manifest), {}, Counter[str]()
    failures, until = list[dict[str, Any]](), list[dict[str, Any]]()
    for name, layout in manifest.experiments.items():
        done = total = failed = running = 0
        for series in series_of(name, layout):
            standing = ledger.read(series)
            done, total = done + series.blocks - len(standing.missing), total + series.blocks
            failed, running = (
                failed + int(standing.tally.failed[series.rows].sum()),
                running + series.is_running,
            )
            failures += _failures(standing)[: FAILURES_KEPT - len(failures)]
            until += [_until(backend, standing, layout.settings.level)] if series.stop else []
            warnings.update(standing.tally.warnings)
        experiments[name] = Counts(done == total and not running, done, total, failed)
    complete = all(each.complete for each in experiments.values())
    done, total, failed = (
        sum(getattr(each, key) for each in experiments.values())
        for key in ("blocks_done", "blocks_total", "failed")
    )
    writer = str(other) if (other := holder(backend, are_alive)) else None
    queue, failed_jobs = overview(backend) if writer or not complete else ([], [])
    counts, counted = (complete, done, total, failed), dict(warnings.most_common())
    return Status(*counts, experiments, failures, writer, queue, failed_jobs, counted, until)


def _failures(standing: SeriesState) -> list[dict[str, Any]]:
    series, found = standing.series, []
    for key, replication, traceback in standing.tally.failures:
        if cell := next((cell for cell in series.cells if cell.splitting.key == key), None):
            place = {
                "experiment": series.experiment,
                "scheme": cell.scheme,
                "n": series.n,
                "gamma": str(cell.gamma),
            }
            found.append(place | {"at": series.point, "replication": replication, "traceback": traceback})
    return found


def _until(backend: Backend, standing: SeriesState, level: float) -> dict[str, Any]:
    """`needed` is a guess from the errors so far, or None."""
    series, tally, stop = standing.series, standing.tally, standing.series.stop
    assert stop
    done = int((tally.succeeded + tally.failed).min())
    factor = judge(stored_part(backend, standing), stop.rule, level).factor if done else math.inf
    needed = math.ceil(factor * done) if factor < 1e12 else None
    place = {"experiment": series.experiment, "n": series.n, "at": series.coordinates}
    return place | {
        "state": stop.state,
        "replications": done,
        "needed": needed,
        "cap": stop.cap,
        "reason": stop.reason,
    }
