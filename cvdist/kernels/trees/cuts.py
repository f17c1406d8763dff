"""The best cut of a node along each input that it visits, left in `Work.gains` and `Work.cuts`.

A gain orders cuts as the fall in impurity does. Its operations are scikit-learn's, in the same order, since
equal cuts are told apart by rounding. Of cuts with the same gain, the first is kept.
"""

import math

import numpy as np

from cvdist.kernels.lanes import Lanes, Pointer, inner
from cvdist.kernels.learners.vectors import WIDTH, after, if_below, inlined, splat, vectors
from cvdist.kernels.trees.machine import as_single, if_equal, inputs_at, pairs_at, side_by_side
from cvdist.kernels.trees.records import FRIEDMAN, GINI, SQUARED_ERROR, Node, Rules, Work, weights_of

_LN2 = math.log(2)


@inner
def cut_side_by_side(work: Work, rules: Rules, node: Node, min_leaf: int, visits: int) -> None:
    """Cut WIDTH inputs at a time, by squared error or Gini's index.

    Counts of classes are exact. Sums of values are rounded as scikit-learn's only in an input without ties.
    """
    for spare in range(visits, -(-visits // WIDTH) * WIDTH):
        work.list_starts[spare] = work.list_starts[visits - 1]
        work.column_starts[spare] = work.column_starts[visits - 1]
    for first in range(0, visits, WIDTH):
        has_ties = 0
        for visit in range(first, min(first + WIDTH, visits)):
            has_ties |= work.has_ties[work.visited[visit]]
        # Constants let the compiler make a tighter loop for each of the two commonest cases.
        if rules.classes == 2 and not has_ties:
            _cut_lanes(work, node, min_leaf, first, GINI, 2, rules.tie, 0)
        elif rules.criterion == SQUARED_ERROR and not has_ties:
            _cut_lanes(work, node, min_leaf, first, SQUARED_ERROR, 0, rules.tie, 0)
        else:
            _cut_lanes(work, node, min_leaf, first, rules.criterion, rules.classes, rules.tie, has_ties)


@inlined
def _cut_lanes(
    work: Work, node: Node, min_leaf: int, first: int, criterion: int, classes: int, tie: float, has_ties: int
) -> None:
    lists = side_by_side(work.lists, after(work.list_starts, first))
    columns = side_by_side(work.inputs, after(work.column_starts, first))
    class_weights = weights_of(work, classes, node)
    for k in range(classes):
        vectors(work.lane_weights)[k] = splat(0.0)
    left_weight = left_total = best_cut = splat(0.0)
    best_gain = splat(-np.inf)
    value = inputs_at(columns, lists, 0) if has_ties else splat(0.0)
    for cut in range(1, node.end - node.start - min_leaf + 1):
        target, weight = pairs_at(work.pairs, lists, cut - 1)
        left_weight = left_weight + weight
        left_total = left_total + weight * target
        if classes == 0:
            gain = _squares_gain(criterion, node, left_total, left_weight)
        else:
            if classes == 2:
                left_squares = _squares_of_two(left_total, left_weight)
                right_squares = _squares_of_two(class_weights[1] - left_total, node.weight - left_weight)
            else:
                left_squares, right_squares = _squares_of_many(work, classes, class_weights, target, weight)
            gain = -_weighted_gini(right_squares, node.weight - left_weight) - _weighted_gini(
                left_squares, left_weight
            )
        if has_ties:
            tied_up_to = as_single(value + tie)
            value = inputs_at(columns, lists, cut)
            gain = if_below(tied_up_to, value, gain, -np.inf)
        if cut >= min_leaf:
            best_cut = if_below(best_gain, gain, cut, best_cut)
            best_gain = if_below(best_gain, gain, gain, best_gain)
    vectors(after(work.gains, first))[0] = best_gain
    vectors(after(work.cuts, first))[0] = best_cut


@inlined
def _weighted_gini(squares: Lanes, weight: Lanes) -> Lanes:
    return weight * (1.0 - squares / (weight * weight))


@inlined
def _squares_of_two(second: Lanes, both: Lanes) -> Lanes:
    return (both - second) * (both - second) + second * second


@inlined
def _squares_of_many(
    work: Work, classes: int, class_weights: Pointer, target: Lanes, weight: Lanes
) -> tuple[Lanes, Lanes]:
    """Move a row to the left of each lane's cut. Return each side's sum of squared class weights."""
    on_left = vectors(work.lane_weights)
    left_squares = right_squares = splat(0.0)
    for k in range(classes):
        own = on_left[k] + if_equal(target, k, weight)
        on_left[k] = own
        other = class_weights[k] - own
        left_squares = left_squares + own * own
        right_squares = right_squares + other * other
    return left_squares, right_squares


@inlined
def _squares_gain(criterion: int, node: Node, left_total: Lanes, left_weight: Lanes) -> Lanes:
    right_total = node.total - left_total
    right_weight = node.weight - left_weight
    if criterion == FRIEDMAN:
        difference = right_weight * left_total - left_weight * right_total
        return difference * difference / (left_weight * right_weight)
    return left_total * left_total / left_weight + right_total * right_total / right_weight


@inlined
def moved_sums(
    pairs: Pointer, rows: Pointer, node: Node, old_cut: int, cut: int, total: float, weight: float
) -> tuple[float, float]:
    """Bring the sums on the left of a cut up to date. If it is shorter, subtract the right from the whole."""
    size = node.end - node.start
    if cut - old_cut <= size - cut:
        for i in range(old_cut, cut):
            total += pairs[2 * rows[i] + 1] * pairs[2 * rows[i]]
            weight += pairs[2 * rows[i] + 1]
        return total, weight
    total = node.total
    weight = node.weight
    for i in range(size - 1, cut - 1, -1):
        total -= pairs[2 * rows[i] + 1] * pairs[2 * rows[i]]
        weight -= pairs[2 * rows[i] + 1]
    return total, weight


@inlined
def are_tied(lower: float, upper: float, tie: float) -> np.bool_:
    return upper <= np.float32(lower + tie)


@inner
def cut_tied_values(work: Work, rules: Rules, node: Node, min_leaf: int, visit: int) -> None:
    """Cut one input by squared error, with scikit-learn's rounding even where the input has ties."""
    rows = after(work.lists, work.list_starts[visit])
    column = after(work.inputs, work.column_starts[visit])
    work.gains[visit] = -np.inf
    total = weight = 0.0
    old_cut = 0
    for cut in range(min_leaf, node.end - node.start - min_leaf + 1):
        if are_tied(column[rows[cut - 1]], column[rows[cut]], rules.tie):
            continue
        total, weight = moved_sums(work.pairs, rows, node, old_cut, cut, total, weight)
        old_cut = cut
        gain = _squares_gain(rules.criterion, node, total, weight)
        if gain > work.gains[visit]:
            work.gains[visit] = gain
            work.cuts[visit] = cut


@inner
def entropy(class_weights: Pointer, classes: int, weight: float) -> float:
    bits = 0.0
    for k in range(classes):
        if class_weights[k] > 0:
            share = class_weights[k] / weight
            bits -= share * (math.log(share) / _LN2)
    return bits


@inner
def cut_by_entropy(work: Work, rules: Rules, node: Node, min_leaf: int, visits: int) -> None:
    """Cut each input in turn. Logarithms are taken only where a table says that a cut may be the best."""
    classes = rules.classes
    left = work.side_weights
    right = after(left, classes)
    best = -np.inf
    for visit in range(visits):
        rows = after(work.lists, work.list_starts[visit])
        column = after(work.inputs, work.column_starts[visit])
        work.gains[visit] = -np.inf
        for k in range(classes):
            left[k] = 0.0
            right[k] = weights_of(work, classes, node)[k]
        left_weight = 0.0
        for cut in range(1, node.end - node.start - min_leaf + 1):
            row = rows[cut - 1]
            weight = work.pairs[2 * row + 1]
            left[int(work.pairs[2 * row])] += weight
            right[int(work.pairs[2 * row])] -= weight
            left_weight += weight
            right_weight = node.weight - left_weight
            if cut < min_leaf or are_tied(column[row], column[rows[cut]], rules.tie):
                continue
            roughly = -work.x_log_x[int(left_weight)] - work.x_log_x[int(right_weight)]
            for k in range(2 * classes):
                roughly += work.x_log_x[int(left[k])]
            if roughly < best - 1e-9 * node.weight:
                continue
            gain = -right_weight * entropy(right, classes, right_weight)
            gain -= left_weight * entropy(left, classes, left_weight)
            if gain > best:
                best = work.gains[visit] = gain
                work.cuts[visit] = cut
