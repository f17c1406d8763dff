"""Under `until`: how many replications a series is due, before and after each look at it."""

import logging
from typing import NamedTuple

from cvdist.errors import printable
from cvdist.statistics.stopping import Outlook, judge, next_look
from cvdist.store.backends import Backend
from cvdist.store.ledger import SeriesState
from cvdist.store.records import Stop
from cvdist.store.series import Series
from cvdist.store.summary import stored_part
from cvdist.study.schema import Experiment, Until

log = logging.getLogger(__name__)


class Target(NamedTuple):
    """The replications that a series is due, and its rule for going further."""

    replications: int
    stop: Stop | None = None

    @property
    def is_running(self) -> bool:
        return self.stop is not None and self.stop.state == "running"


def target_of(
    experiment: Experiment,
    stored: Series | None = None,
    reached: int = 0,
    has_new_cells: bool = False,
    has_fewer_cells: bool = False,
) -> Target:
    """Lay a request onto a series that has `reached` some replications. Nothing finished is given up."""
    cap = experiment.replications
    rule = experiment.until
    if rule is None:
        if stored and cap <= stored.replications:
            return Target(stored.replications, stored.stop)
        return Target(cap)
    if stored and not has_new_cells and _still_holds(stored, rule, cap, has_fewer_cells):
        return Target(stored.replications, stored.stop)
    # What is there already is judged before anything is added to it.
    return Target(max(next_look(0, cap), reached), Stop(rule=rule, cap=cap))


def _still_holds(stored: Series, rule: Until, cap: int, has_fewer_cells: bool) -> bool:
    """Tell whether a series' state under `until` is also its state under this request."""
    stop = stored.stop
    if stop is None or stop.rule != rule:
        return False
    if has_fewer_cells:  # a target that all cells met is met by any of them, but an optimum may move
        return stop.state == "met" and not rule.optimum
    if stop.cap == cap or stop.state in ("met", "unmet"):
        return True
    return stop.state == "capped" and cap <= stored.replications


def outlook_of(backend: Backend, state: SeriesState, level: float) -> Outlook:
    """Hold a series to its rule. Dropped cells have no say, and cells with failures are compared in pairs."""
    assert state.series.stop
    return judge(stored_part(backend, state.without_dropped()), state.series.stop.rule, level)


def after_look(series: Series, outlook: Outlook) -> Target:
    """Decide on a series that has finished its look, and warn if it may not meet its rule."""
    stop = series.stop
    assert stop
    count = series.replications
    name = printable(str(series))
    if outlook.obstacle:
        log.warning("%s stops at %d replications, and cannot meet `until`: %s", name, count, outlook.obstacle)
        return Target(count, stop.model_copy(update={"state": "unmet", "reason": outlook.obstacle}))
    if outlook.is_met:
        return Target(count, stop.model_copy(update={"state": "met"}))
    if count >= stop.cap:
        log.warning("%s reached its cap of %d replications before it met `until`.", name, stop.cap)
        return Target(count, stop.model_copy(update={"state": "capped"}))
    if not stop.reason and (outlook.doubt or outlook.factor * count > 4 * stop.cap):
        reason = outlook.doubt or "its errors are far from the target"
        log.warning("%s may use its whole cap of %d replications: %s.", name, stop.cap, reason)
        stop = stop.model_copy(update={"reason": reason})
    return Target(next_look(count, stop.cap), stop)
