"""Dividing a node's rows between its children, and the sums and impurities of each."""

from cvdist.kernels.lanes import Pointer, inner
from cvdist.kernels.learners.vectors import after, inlined
from cvdist.kernels.trees.cuts import entropy, moved_sums
from cvdist.kernels.trees.machine import fetched, pick, record_at
from cvdist.kernels.trees.records import ENTROPY, FRIEDMAN, Node, Rules, Work, weights_of


@inner
def add_up(work: Work, classes: int, node: Node) -> None:
    """Give a node the sums of its rows, taken in order."""
    weight = total = squares = 0.0
    class_weights = weights_of(work, classes, node)
    for k in range(classes):
        class_weights[k] = 0.0
    for i in range(node.start, node.end):
        target = work.pairs[2 * work.rows[i]]
        own = work.pairs[2 * work.rows[i] + 1]
        weight += own
        total += own * target
        squares += own * target * target
        if classes > 2:
            class_weights[int(target)] += own
    if classes == 2:
        class_weights[0] = weight - total
        class_weights[1] = total
    node.weight = weight
    node.total = total
    node.squares = squares


@inner
def set_impurity(work: Work, rules: Rules, node: Node) -> None:
    class_weights = weights_of(work, rules.classes, node)
    if rules.criterion == ENTROPY:
        node.impurity = entropy(class_weights, rules.classes, node.weight)
    elif rules.classes:
        squares = 0.0
        for k in range(rules.classes):
            squares += class_weights[k] * class_weights[k]
        node.impurity = 1.0 - squares / (node.weight * node.weight)
    else:
        node.impurity = _variance(node.weight, node.total, node.squares)


@inlined
def _variance(weight: float, total: float, squares: float) -> float:
    mean = total / weight
    return squares / weight - mean * mean


@inner
def divide(
    work: Work, rules: Rules, node: Node, left: Node, right: Node, visit: int, last_visit: int
) -> float:
    """Give the children their rows by a visit's cut, and return the decrease in the tree's impurity."""
    size = node.end - node.start
    cut = int(work.cuts[visit])
    left.start = node.start
    left.end = right.start = node.start + cut
    right.end = node.end
    rows = after(work.rows, node.start)
    in_order = after(work.lists, work.list_starts[visit])
    if work.hands_down or not rules.classes:
        for i in range(size):
            work.goes_right[in_order[i]] = i >= cut
    if rules.classes:
        for i in range(size):
            rows[i] = in_order[i]
        _count_classes(work, rules, node, left, right)
    else:
        _swap_apart(after(work.lists, work.list_starts[last_visit]), size, work.goes_right, rows)
        add_up(work, 0, left)
        add_up(work, 0, right)
        # The impurities are not from those sums, but from the node's.
        left_total = left.total
        if cut > size - cut:
            left_total = moved_sums(work.pairs, rows, node, 0, cut, 0.0, 0.0)[0]
        right_total = node.total - left_total
        left.impurity = _variance(left.weight, left_total, left.squares)
        right.impurity = _variance(right.weight, right_total, node.squares - left.squares)
        if rules.criterion == FRIEDMAN:
            difference = right.weight * left_total - left.weight * right_total
            return difference * difference / (left.weight * right.weight * node.weight)
    fall = (
        node.impurity
        - right.weight / node.weight * right.impurity
        - left.weight / node.weight * left.impurity
    )
    return node.weight / record_at(work.nodes, 0).weight * fall


@inlined
def _count_classes(work: Work, rules: Rules, node: Node, left: Node, right: Node) -> None:
    """Count in the smaller child, and leave the rest to the larger. Whole weights add up exactly."""
    is_left_smaller = left.end - left.start < right.end - right.start
    smaller = record_at(work.nodes, right.number - is_left_smaller)
    larger = record_at(work.nodes, left.number + is_left_smaller)
    add_up(work, rules.classes, smaller)
    larger.weight = node.weight - smaller.weight
    whole = weights_of(work, rules.classes, node)
    part = weights_of(work, rules.classes, smaller)
    for k in range(rules.classes):
        weights_of(work, rules.classes, larger)[k] = whole[k] - part[k]
    set_impurity(work, rules, left)
    set_impurity(work, rules, right)


@inlined
def _swap_apart(source: Pointer, size: int, goes_right: Pointer, out: Pointer) -> None:
    """Order the rows as if by a pass that swaps each row of the right child with the last unseen row."""
    front = 0
    back = size - 1
    row = source[0] + 0
    for _ in range(size):
        is_right = goes_right[row] != 0
        out[pick(is_right, back, front)] = row
        row = pick(is_right, fetched(source, back), fetched(source, front + 1))
        front += 1 - is_right
        back -= is_right
