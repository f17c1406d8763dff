"""Gradient boosting (Friedman, 2001), by squared error or log loss."""

import math
from typing import NamedTuple

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import inner
from cvdist.kernels.learners.vectors import after, inlined
from cvdist.kernels.trees import twister
from cvdist.kernels.trees.growth import grow
from cvdist.kernels.trees.lists import load_set
from cvdist.kernels.trees.losses import fill_gradients, pairwise_sum
from cvdist.kernels.trees.machine import pointers
from cvdist.kernels.trees.records import Rules, Samples, Trees, Work

_LEAST_CURVATURE = 1e-150


class Boosting(NamedTuple):
    """How the trees are combined, and room for one set's arrays."""

    classes: int  # 0 for regression
    outputs: int  # a stage has a tree for each
    stages: int
    learning_rate: float
    by_means: bool  # whether a Newton step is a ratio of NumPy's means, or else of sums in the rows' order
    baselines: np.ndarray  # (set, output)
    targets: np.ndarray  # by row
    scores: np.ndarray  # (output, row)
    gradients: np.ndarray  # (output, row)
    curvatures: np.ndarray  # (output, row)
    terms: np.ndarray  # (a step's numerator and denominator, row), leaf after leaf
    ends: np.ndarray  # by leaf: where its terms end


@kernel
def fill_boosted(samples: Samples, rules: Rules, boosting: Boosting, work: Work, trees: Trees) -> None:
    """Grow each set's trees. Their leaves hold the steps, already multiplied by the learning rate."""
    sets = len(samples.sizes)
    given = pointers(samples)
    plan = pointers(boosting)
    room = pointers(work)
    tree = 0
    for s in range(sets):
        size = given.sizes[s]
        load_set(room, rules, given, s)
        twister.start(room.generators, given.seeds[s])
        for row in range(size):
            plan.targets[row] = room.pairs[2 * row]
            for k in range(plan.outputs):
                plan.scores[k * size + row] = plan.baselines[s * plan.outputs + k]
        for _ in range(plan.stages):
            if given.drawn[s]:
                _subsample(room, size, given.drawn[s])
            fill_gradients(plan.classes, size, plan.targets, plan.scores, plan.gradients, plan.curvatures)
            for k in range(plan.outputs):
                for row in range(size):
                    room.pairs[2 * row] = -plan.gradients[k * size + row]
                grow(room, rules, given, s, twister.next_seed(room.generators), pointers(trees), tree)
                _take_step(room, plan, size, k, pointers(trees), tree)
                tree += 1


@inlined
def _subsample(work: Work, size: int, wanted: int) -> None:
    """Give weight to `wanted` rows, by Knuth's selection sampling."""
    for row in range(size):
        is_taken = twister.next_uniform(work.generators) * (size - row) < wanted
        work.pairs[2 * row + 1] = is_taken
        wanted -= is_taken


@inner
def _take_step(work: Work, plan: Boosting, size: int, k: int, trees: Trees, tree: int) -> None:
    """Turn a tree's leaves into steps, and add them to the scores of output k."""
    first = trees.firsts[tree]
    leaves = trees.firsts[tree + 1] - first
    steps = after(trees.values, first)
    if plan.classes:
        _gather_terms(work, plan, size, k, leaves)
    for leaf in range(leaves):
        if plan.classes:
            steps[leaf] = _newton_step(plan, size, plan.ends[leaf - 1] if leaf else 0, plan.ends[leaf])
        steps[leaf] *= plan.learning_rate
    for row in range(size):
        leaf = work.leaves[row] if work.pairs[2 * row + 1] else _leaf_of(work, row, trees, first, leaves)
        plan.scores[k * size + row] += steps[leaf]


@inlined
def _gather_terms(work: Work, plan: Boosting, size: int, k: int, leaves: int) -> None:
    """List y − p and p(1 − p) for the rows that have weight, leaf after leaf."""
    for leaf in range(leaves + 1):
        plan.ends[leaf] = 0
    for row in range(size):
        if work.pairs[2 * row + 1]:
            plan.ends[work.leaves[row] + 1] += 1
    for leaf in range(leaves):
        plan.ends[leaf + 1] += plan.ends[leaf]
    own_class = k if plan.classes > 2 else 1
    for row in range(size):
        if work.pairs[2 * row + 1]:
            place = plan.ends[work.leaves[row]]
            plan.ends[work.leaves[row]] += 1
            residual = work.pairs[2 * row]
            probability = (plan.targets[row] == own_class) - residual
            plan.terms[place] = residual
            plan.terms[size + place] = probability * (1 - probability)


@inlined
def _newton_step(plan: Boosting, size: int, start: int, end: int) -> float:
    """Return Σ(y − p) / Σp(1 − p) over a leaf's terms, times (K − 1)/K if there are K > 2 classes."""
    numerator = denominator = 0.0
    if plan.by_means:
        numerator = pairwise_sum(after(plan.terms, start), end - start) / (end - start)
        denominator = pairwise_sum(after(plan.terms, size + start), end - start) / (end - start)
    else:
        for i in range(start, end):
            numerator += plan.terms[i]
            denominator += plan.terms[size + i]
    if plan.classes > 2:
        numerator *= (plan.classes - 1) / plan.classes
    return numerator / denominator if math.fabs(denominator) > _LEAST_CURVATURE else 0.0


@inlined
def _leaf_of(work: Work, row: int, trees: Trees, split: int, high: int) -> int:
    """Walk a row down from the root `split` of a tree that has `high` leaves."""
    low = 0
    while high - low > 1:
        middle = trees.middle[split]
        if work.inputs[trees.inputs[split] * work.room + row] > trees.thresholds[split]:
            split += middle - low
            low = middle
        else:
            split += 1
            high = middle
    return low
