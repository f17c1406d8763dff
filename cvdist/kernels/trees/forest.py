"""Single trees and random forests."""

from typing import NamedTuple

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Pointer, pointer
from cvdist.kernels.learners.vectors import after, inlined
from cvdist.kernels.trees import twister
from cvdist.kernels.trees.growth import grow
from cvdist.kernels.trees.lists import load_set
from cvdist.kernels.trees.machine import pick, pointers
from cvdist.kernels.trees.records import Rules, Samples, Trees, Work


class Forests(NamedTuple):
    """How each set's trees are drawn."""

    trees: int
    has_seeds: bool  # whether a seed is drawn for each tree. A single tree has the set's own.
    chances: np.ndarray  # (set, row): of drawing that row or an earlier one. It is empty if they are equal.
    resamples: np.ndarray  # room for the weights and then the seed of one tree, or of all


@kernel
def fill_forests(samples: Samples, rules: Rules, forests: Forests, work: Work, trees: Trees) -> None:
    """Grow each set's trees. If there is room, resamples serve again for a set of the same seed and size."""
    given = pointers(samples)
    room = pointers(work)
    kept, length = forests.resamples.shape
    forest_generator = room.generators
    generator = after(room.generators, twister.STATE_WORDS)
    for s in range(len(samples.sizes)):
        size = given.sizes[s]
        load_set(room, rules, given, s)
        is_as_before = s > 0 and given.seeds[s] == given.seeds[s - 1] and size == given.sizes[s - 1]
        are_kept = is_as_before and kept == forests.trees and not len(forests.chances)
        if forests.has_seeds and not are_kept:
            twister.start(forest_generator, given.seeds[s])
        for t in range(forests.trees):
            weights = after(pointer(forests.resamples), t % kept * length)
            if not are_kept:
                seed = twister.next_seed(forest_generator) if forests.has_seeds else given.seeds[s]
                twister.start(generator, seed)
                if len(forests.chances):
                    weights[size] = twister.next_seed(generator)
                    twister.start(generator, seed)
                    _draw_by_chances(weights, size, after(pointer(forests.chances), s * room.room), generator)
                else:
                    weights[size] = _resample(weights, size, given.drawn[s], generator)
            for row in range(size):
                room.pairs[2 * row + 1] = weights[row]
            grow(room, rules, given, s, np.int64(weights[size]), pointers(trees), s * forests.trees + t)


@inlined
def _draw_by_chances(weights: Pointer, size: int, chances: Pointer, generator: Pointer) -> None:
    """Weigh each row by its count in `choice(size, size, p=…)`."""
    for row in range(size):
        weights[row] = 0
    for _ in range(size):
        uniform = twister.next_uniform(generator)
        row = 0
        span = size
        while span > 1:
            row = pick(chances[row + span // 2 - 1] <= uniform, row + span // 2, row)
            span -= span // 2
        weights[row] += 1


@inlined
def _resample(weights: Pointer, size: int, drawn: int, generator: Pointer) -> int:
    """Weigh each row by its count in `randint(size, size=drawn)`. Return the tree's seed for drawing inputs.

    scikit-learn takes both from the start of the same stream.
    """
    for row in range(size):
        weights[row] = drawn == 0
    mask = 0
    while mask < size - 1:
        mask = 2 * mask + 1
    seed = twister.LARGEST_SEED + 1
    while drawn or seed > twister.LARGEST_SEED:
        word = twister.next_word(generator)
        if seed > twister.LARGEST_SEED:
            seed = word & 0x7FFFFFFF
        is_taken = (word & mask < size) & (drawn > 0)
        weights[pick(is_taken, word & mask, 0)] += is_taken
        drawn -= is_taken
    return seed
