"""Refusing a rule for stopping that no outcomes could meet, before any work is done."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cvdist.errors import InputError
from cvdist.schemes.final import FINAL
from cvdist.simulation.outputs import Outcomes
from cvdist.statistics.definitions import check_name
from cvdist.statistics.noise import GAP_VARIANCE, VARIANCE
from cvdist.statistics.stopping import FIRST_LOOK, judge
from cvdist.store.records import Layout
from cvdist.store.series import Series
from cvdist.store.summary import part_of
from cvdist.store.tally import BlockSums, accumulate
from cvdist.study.schema import Until

_SLIGHT = 1e-9  # made-up noise of a sampled truth, which must withhold no statistic


def check_rule(asked: Sequence[Series], rule: Until, layout: Layout) -> None:
    """Raise InputError unless every series could meet the rule."""
    try:
        check_name(rule.judged, max(each.candidates for each in asked), layout.facts.records)
    except InputError as error:
        raise InputError(f"until: {error}") from None
    for series, obstacle in obstacles(asked, rule, layout):
        raise InputError(f"until cannot be met at {series}: {obstacle}")


def obstacles(asked: Sequence[Series], rule: Until, layout: Layout) -> Iterator[tuple[Series, str]]:
    """Judge made-up outcomes of each kind of series, and give those that could never meet the rule."""
    for series in {_kind(each): each for each in asked}.values():
        outcomes = _made_up(series)
        sums = BlockSums.empty(series)
        accumulate(sums.sums, series, outcomes, 0)
        part = part_of(series, sums, outcomes if series.shard else None)
        part = replace(part, is_of_metrics=layout.has_metrics)
        obstacle = judge(part, _without_target(rule), layout.settings.level).obstacle
        if obstacle:
            yield series, obstacle


def _kind(series: Series) -> object:
    """Give all that decides which statistics a series has."""
    truth = series.truth
    return series.cover, truth.best_risk is None, truth.true_index is None, truth.metric, series.candidates


def _without_target(rule: Until) -> Until:
    """Drop a relative target, since a made-up value may be 0 where the real one is not."""
    return Until(statistic=rule.statistic, se=1.0) if rule.statistic else rule


def _made_up(series: Series) -> Outcomes:
    rng = np.random.default_rng(0)
    shape = (len(series.splittings), FIRST_LOOK)
    outcomes = Outcomes({name: rng.random(shape) for name in series.variables})
    outcomes["selected"] = rng.integers(series.candidates, size=shape, dtype=np.int16)
    is_final = [each.kind == FINAL for each in series.splittings]
    for name in ("estimate", "risk"):
        outcomes[name][is_final] = np.nan
    for name in outcomes.keys() & {VARIANCE, GAP_VARIANCE}:
        outcomes[name] *= _SLIGHT
    return outcomes
