"""Guessing from a few short runs where `until` will stop, for `plan`."""

import math
from dataclasses import replace

import numpy as np

from cvdist.runner.block import Block
from cvdist.runner.bundle import Bundle, bundles_of
from cvdist.runner.computing import compute
from cvdist.runner.trial.trial import Trial
from cvdist.runner.work.stored import Position
from cvdist.runner.work.todo import ExperimentWork
from cvdist.statistics.distributions import distribution_of
from cvdist.statistics.stopping import FIRST_LOOK, judge, next_look
from cvdist.store.series import Series
from cvdist.store.summary import part_of

_PILOTS = 12  # of an experiment
_SECONDS = 5.0  # for all of them
_FEWEST = 64  # replications of a pilot
_MOST = 16 * FIRST_LOOK


def likely_counts(name: str, work: ExperimentWork, level: float) -> dict[Position, int]:
    """Guess where each running series will stop. It goes by the nearest of its metric that had a pilot."""
    running = [Block(work.cases[at], each, 0) for at, each in work.series.items() if each.is_running]
    bundles = bundles_of(running)
    if not bundles:
        return {}
    piloted = np.unique(np.linspace(0, len(bundles) - 1, _PILOTS).round().astype(int))
    with Trial(name, work.recipe) as trial:
        needs = [_needs(trial, bundles[at], _SECONDS / len(piloted), level) for at in piloted]
    counts = {}
    for at, bundle in enumerate(bundles):
        nearest = needs[np.abs(piloted - at).argmin()]
        for block in bundle.blocks:
            series = block.series
            assert series.stop
            needed = int(min(nearest.get(_metric_of(block), math.inf), series.stop.cap))
            if needed > series.replications:
                counts[series.position] = next_look(needed - 1, series.stop.cap)
    return counts


def _needs(trial: Trial, bundle: Bundle, seconds: float, level: float) -> dict[str, float]:
    """Estimate how many replications each metric needs. It gives none if a pilot would take too long."""
    first = bundle.blocks[0].series
    assert first.stop
    count = int(min(max(seconds / first.seconds, _FEWEST), _MOST, first.stop.cap))
    if count * first.seconds > 4 * _SECONDS:
        return {}
    blocks = tuple(replace(block, series=_shortened(block.series, count)) for block in bundle.blocks)
    needs = {}
    for block, result in zip(blocks, trial.may(compute, Bundle(blocks)) or [], strict=False):
        outlook = judge(part_of(block.series, result.tally, result.values), first.stop.rule, level)
        needs[_metric_of(block)] = count * outlook.factor
    return needs


def _shortened(series: Series, count: int) -> Series:
    """Make a series of one block. It keeps its values only if its rule needs them, as a median does."""
    assert series.stop
    shard = series.shard if distribution_of(series.stop.rule.judged) else None
    return replace(series.without_dropped(), replications=count, block_size=count, shard=shard)


def _metric_of(block: Block) -> str:
    return repr([block.series.point[key] for key in block.recipe.same_fits])
