"""How far a store has come."""

from dataclasses import dataclass
from typing import Any

from cvdist.paths import resolved
from cvdist.runner.batch.holding import are_alive
from cvdist.runner.batch.overview import overview
from cvdist.store.lease import holder
from cvdist.store.ledger import FAILURES_KEPT, Ledger, Reading
from cvdist.store.manifest import StoreLike, read_manifest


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
    queue: list[dict[str, str]]  # its jobs in Slurm's queue: `id`, `state` and `reason`
    failed_jobs: list[dict[str, str]]  # the latest, while work is unfinished: `job`, `log` and its `tail`


def status(store: StoreLike) -> Status:
    """Progress and failures, from the ledger alone. The store may be being written."""
    root = resolved(store)
    ledger = Ledger(root)
    experiments, failures = {}, list[dict[str, Any]]()
    for name, layout in read_manifest(root).experiments.items():
        done = total = failed = 0
        for series in layout.series(name):
            reading = ledger.read(series)
            done, total = done + series.blocks - len(reading.missing), total + series.blocks
            failed += int(reading.tally.failed[series.rows].sum())
            failures += _failures(reading)[: FAILURES_KEPT - len(failures)]
        experiments[name] = Counts(done == total, done, total, failed)
    done, total, failed = (
        sum(getattr(counts, key) for counts in experiments.values())
        for key in ("blocks_done", "blocks_total", "failed")
    )
    writer = str(other) if (other := holder(root, are_alive)) else None
    queue, failed_jobs = overview(root) if writer or done < total else ([], [])
    counts = done == total, done, total, failed
    return Status(*counts, experiments, failures, writer, queue, failed_jobs)


def _failures(reading: Reading) -> list[dict[str, Any]]:
    series, found = reading.series, []
    for key, replication, traceback in reading.tally.failures:
        cell = next(cell for cell in series.cells if cell.splitting.key == key)
        place = {
            "experiment": series.experiment,
            "scheme": cell.scheme,
            "n": series.n,
            "gamma": str(cell.gamma),
        }
        found.append(place | {"at": series.point, "replication": replication, "traceback": traceback})
    return found
