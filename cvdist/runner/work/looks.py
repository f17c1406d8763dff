"""Under `until`: how many replications a series is due, before and after each look at it."""

import logging
from collections.abc import Callable
from typing import Any

from cvdist.errors import printable
from cvdist.statistics.stopping import judge, next_look
from cvdist.store.backends import Backend
from cvdist.store.ledger import SeriesState
from cvdist.store.records import Manifest, SeriesRecord, Stop
from cvdist.store.summary import stored_part
from cvdist.study.schema import Experiment

log = logging.getLogger(__name__)


def target(
    experiment: Experiment, old: SeriesRecord | None, has_new_cells: bool, reached: Callable[[], int]
) -> tuple[int, Stop | None]:
    """Its replications and rule, once the request is laid onto the store. Nothing finished is given up."""
    cap, rule = experiment.replications, experiment.until
    if rule is None:
        return (old.replications, old.stop) if old and cap <= old.replications else (cap, None)
    if old and old.stop and old.stop.rule == rule and not has_new_cells:
        is_settled = old.stop.state in ("met", "unmet") or (
            cap <= old.replications and old.stop.state == "capped"
        )
        if old.stop.cap == cap or is_settled:
            return old.replications, old.stop
    done = reached() if old else 0
    return max(next_look(max(done - 1, 0), cap), done), Stop(rule=rule, cap=cap)


def judged(backend: Backend, standing: SeriesState, level: float) -> dict[str, Any]:
    """The changes to the record of a series that has finished its look."""
    series, stop = standing.series, standing.series.stop
    assert stop
    verdict, name = judge(stored_part(backend, standing), stop.rule, level), printable(str(series))
    if verdict.obstacle:
        log.warning(
            "%s stops at %d replications, and cannot meet `until`: %s",
            name,
            series.replications,
            verdict.obstacle,
        )
        return {"stop": stop.model_copy(update={"state": "unmet", "reason": verdict.obstacle})}
    if verdict.is_met or series.replications >= stop.cap:
        if not verdict.is_met:
            log.warning("%s reached its cap of %d replications before it met `until`.", name, stop.cap)
        return {"stop": stop.model_copy(update={"state": "met" if verdict.is_met else "capped"})}
    if not stop.reason and (verdict.doubt or verdict.factor * series.replications > 4 * stop.cap):
        reason = verdict.doubt or "its errors are far from the target"
        log.warning("%s may use its whole cap of %d replications: %s.", name, stop.cap, reason)
        stop = stop.model_copy(update={"reason": reason})
    return {"replications": next_look(series.replications, stop.cap), "stop": stop}


def with_records(manifest: Manifest, changes: dict[tuple[str, tuple[int, ...]], dict[str, Any]]) -> Manifest:
    layouts = dict(manifest.experiments)
    for name in {name for name, _ in changes}:
        series = [
            each.model_copy(update=changes.get((name, each.position), {})) for each in layouts[name].series
        ]
        layouts[name] = layouts[name].model_copy(update={"series": series})
    return manifest.model_copy(update={"experiments": layouts})
