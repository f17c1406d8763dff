"""Growing one tree depth first, on the rows of a training set that have weight."""

import numpy as np

from cvdist.kernels.lanes import inner
from cvdist.kernels.learners.vectors import after, inlined
from cvdist.kernels.trees.cuts import cut_by_entropy, cut_side_by_side
from cvdist.kernels.trees.division import add_up, divide, set_impurity
from cvdist.kernels.trees.lists import hand_down, list_of
from cvdist.kernels.trees.machine import record_at, single_below
from cvdist.kernels.trees.records import ENTROPY, WHOLE_SET, Node, Rules, Samples, Trees, Work, weights_of
from cvdist.kernels.trees.search import best_visit, settle_ties, visit_inputs

_EPSILON = float(np.finfo(float).eps)
_NO_SPLIT = -1


@inner
def grow(work: Work, rules: Rules, samples: Samples, s: int, seed: int, trees: Trees, tree: int) -> None:
    """Grow a tree on the loaded set. If it is fitted to values, note the leaf of each row that has weight."""
    root = _plant(work, rules, samples.sizes[s])
    state = max(seed, 1)
    first = split = trees.firsts[tree]
    leaves = 0
    work.waiting[0] = root.number
    waiting = 1
    while waiting:
        waiting -= 1
        node = record_at(work.nodes, work.waiting[waiting])
        if node.right_of != _NO_SPLIT:
            trees.middle[node.right_of] = leaves
        visit = -1
        if _may_split(rules, samples.min_split[s], node):
            visits, state = visit_inputs(work, rules, node, samples.sizes[s], state)
            visit = _choose(work, rules, node, samples.min_leaf[s], visits)
        if visit >= 0:
            left = _child(work, node, 0, _NO_SPLIT)
            right = _child(work, node, 1, split)
            decrease = divide(work, rules, node, left, right, visit, visits - 1)
            if decrease + _EPSILON >= rules.min_decrease:
                _add_split(work, visit, trees, split, leaves)
                goes_on = _may_split(rules, samples.min_split[s], left) | _may_split(
                    rules, samples.min_split[s], right
                )
                if goes_on and work.hands_down:
                    hand_down(work, node, left, right)
                work.waiting[waiting] = right.number
                work.waiting[waiting + 1] = left.number
                waiting += 2
                split += 1
                continue
        _add_leaf(work, rules, node, trees, first, leaves)
        leaves += 1
    _finish(trees, tree, leaves)


@inlined
def _plant(work: Work, rules: Rules, size: int) -> Node:
    """Return the root, with the rows that have weight."""
    count = 0
    for row in range(size):
        work.goes_right[row] = work.pairs[2 * row + 1] != 0
        work.rows[count] = row
        count += work.goes_right[row]
    for j in range(work.p):
        work.pool[j] = j
    for j in range(work.p if work.hands_down and count < size else 0):
        source = list_of(work, WHOLE_SET, j, 0)
        out = list_of(work, 0, j, 0)
        for i in range(size):
            out[0] = row = source[i]
            out = after(out, work.goes_right[row])
    root = record_at(work.nodes, 0)
    root.number = root.start = root.depth = root.constants = 0
    root.end = count
    root.layer = WHOLE_SET if count == size else 0
    root.right_of = _NO_SPLIT
    add_up(work, rules.classes, root)
    set_impurity(work, rules, root)
    return root


@inlined
def _child(work: Work, parent: Node, side: int, right_of: int) -> Node:
    """Begin a child. Each depth needs room for only two nodes at a time."""
    number = 2 * parent.depth + 1 + side
    child = record_at(work.nodes, number)
    child.number = number
    child.depth = parent.depth + 1
    child.constants = parent.constants
    child.layer = (parent.layer + side) % 2
    child.right_of = right_of
    return child


@inlined
def _may_split(rules: Rules, min_split: int, node: Node) -> bool:
    return (node.depth < rules.max_depth) & (node.end - node.start >= min_split) & (node.impurity > _EPSILON)


@inlined
def _choose(work: Work, rules: Rules, node: Node, min_leaf: int, visits: int) -> int:
    """Return the visit with the best cut, or −1."""
    if rules.criterion == ENTROPY:
        cut_by_entropy(work, rules, node, min_leaf, visits)
    else:
        cut_side_by_side(work, rules, node, min_leaf, visits)
    visit = best_visit(work, visits)
    if visit < 0 or rules.classes:
        return visit
    has_ties = 0
    for other in range(visits):
        has_ties |= work.has_ties[work.visited[other]]
    if not has_ties:
        return visit
    settle_ties(work, rules, node, min_leaf, visits, work.gains[visit])
    return best_visit(work, visits)


@inlined
def _add_split(work: Work, visit: int, trees: Trees, split: int, leaves: int) -> None:
    cut = int(work.cuts[visit])
    rows = after(work.lists, work.list_starts[visit])
    column = after(work.inputs, work.column_starts[visit])
    trees.inputs[split] = work.visited[visit]
    trees.thresholds[split] = single_below(column[rows[cut - 1]] / 2.0 + column[rows[cut]] / 2.0)
    trees.low[split] = leaves


@inlined
def _add_leaf(work: Work, rules: Rules, node: Node, trees: Trees, first: int, leaf: int) -> None:
    values = after(trees.values, (first + leaf) * trees.width)
    for k in range(rules.classes):
        values[k] = weights_of(work, rules.classes, node)[k] / node.weight
    if not rules.classes:
        values[0] = node.total / node.weight
        for i in range(node.start, node.end):
            work.leaves[work.rows[i]] = leaf


@inlined
def _finish(trees: Trees, tree: int, leaves: int) -> None:
    """Work out where each split's leaves end, and where the next tree begins."""
    first = trees.firsts[tree]
    trees.firsts[tree + 1] = first + leaves
    trees.high[first] = leaves
    for split in range(first, first + leaves - 1):
        if trees.middle[split] - trees.low[split] > 1:
            trees.high[split + 1] = trees.middle[split]
        if trees.high[split] - trees.middle[split] > 1:
            trees.high[split + trees.middle[split] - trees.low[split]] = trees.high[split]
