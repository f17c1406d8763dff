"""Boosting on histograms (Ke et al., 2017): each tree splits next whichever of its leaves gains most."""

from typing import NamedTuple

import numpy as np

from cvdist.kernels.jit import kernel
from cvdist.kernels.lanes import Pointer, inner
from cvdist.kernels.learners.vectors import WIDTH, after, inlined, vectors
from cvdist.kernels.trees.histograms import (
    BIN,
    SUMS,
    Binned,
    Derivatives,
    add_exactly,
    add_rows,
    cut_histogram,
    fill_histogram,
    newton_step,
)
from cvdist.kernels.trees.losses import fill_gradients, pairwise_sum
from cvdist.kernels.trees.machine import pointers
from cvdist.kernels.trees.records import Node, Trees

# A node has the rows `rows[start:end]`. Its children are the nodes `left` and `left + 1`, if that is not 0.
NODE = np.dtype(
    [
        ("start", np.int64),
        ("end", np.int64),
        ("depth", np.int64),
        ("left", np.int64),
        ("histogram", np.int64),  # its place in `Plan.histograms`
        ("gradient", float),  # summed over its rows
        ("curvature", float),
        ("step", float),  # its value as a leaf
        # Of its best cut.
        ("gain", float),
        ("input", np.int64),
        ("last_bin", np.int64),  # on the left
        ("left_gradient", float),
        ("left_curvature", float),
        # Of its place in `Trees`.
        ("leaves", np.int64),
        ("low", np.int64),
        ("split", np.int64),
    ],
    align=True,
)


class Plan(NamedTuple):
    """How the trees grow and are combined, and room for one set's arrays."""

    classes: int  # 0 for regression
    outputs: int  # a stage has a tree for each
    stages: int
    learning_rate: float
    penalty: float
    max_leaves: int
    max_depth: int
    min_leaf: int
    most_bins: int  # that an input may have
    totals_by_bins: bool  # these two are habits of the installed scikit-learn
    alternates_rows: bool
    targets: np.ndarray  # by row
    scores: np.ndarray  # (output, row), which start at the baselines
    gradients: np.ndarray  # (output, row)
    curvatures: np.ndarray  # (output, row)
    rows: np.ndarray  # node after node, and then as much room again
    histograms: np.ndarray  # one for each leaf
    spare: np.ndarray  # for one group of a histogram
    heap: np.ndarray  # the leaves that can be split
    scratch: np.ndarray  # for a number from each of 256 bins


@kernel
def fill_histogram_trees(binned: Binned, plan: Plan, nodes: np.ndarray, trees: Trees, tree: int) -> None:
    """Grow one set's trees, from number `tree` on. Their leaves include the learning rate."""
    size = binned.size
    room = pointers(plan)
    for _ in range(plan.stages):
        fill_gradients(plan.classes, size, room.targets, room.scores, room.gradients, room.curvatures)
        for k in range(plan.outputs):
            gradients = after(room.gradients, k * size)
            curvatures = after(room.curvatures, k * size)
            alternates = plan.alternates_rows and not binned.is_one_to_one
            is_needed = alternates and not (add_exactly(gradients, size) and add_exactly(curvatures, size))
            derivatives = Derivatives(gradients, curvatures, is_needed)
            count = _grow(pointers(binned), room, nodes, derivatives)
            _write(pointers(binned), room, nodes, count, after(room.scores, k * size), pointers(trees), tree)
            tree += 1


@inlined
def _grow(binned: Binned, plan: Plan, nodes: np.ndarray, derivatives: Derivatives) -> int:
    """Grow a tree, and return the number of its nodes."""
    for row in range(binned.size):
        plan.rows[row] = row
    root = nodes[0]
    _begin(root, 0, binned.size, 0)
    _search_root(binned, plan, root, derivatives)
    waiting = _offer(plan.heap, 0, 0, nodes)
    count = 1
    while waiting:
        waiting -= 1
        parent = nodes[_pop(plan.heap, waiting, nodes)]
        _split(binned, plan, parent, nodes[count], nodes[count + 1])
        parent.left = count
        count += 2
        if count == 2 * plan.max_leaves - 1:
            break
        middle = nodes[count - 2].end
        is_left_smaller = middle - parent.start < parent.end - middle
        smaller = nodes[count - 1 - is_left_smaller]
        larger = nodes[count - 2 + is_left_smaller]
        if larger.depth == plan.max_depth or larger.end - larger.start < 2 * plan.min_leaf:
            continue
        smaller.histogram = count // 2
        larger.histogram = parent.histogram
        _search_children(binned, plan, smaller, larger, derivatives)
        for child in range(count - 2, count):
            waiting = _offer(plan.heap, waiting, child, nodes)
    return count


@inlined
def _sums(binned: Binned, plan: Plan, node: Node, group: int) -> Pointer:
    return after(plan.histograms, (node.histogram * binned.groups + group) * binned.bins * BIN)


@inlined
def _search_root(binned: Binned, plan: Plan, root: Node, derivatives: Derivatives) -> None:
    for group in range(binned.groups):
        sums = _sums(binned, plan, root, group)
        fill_histogram(binned, group, plan.rows, binned.size, derivatives, sums, plan.spare)
        if group == 0:
            root.gradient = _total(binned, plan, derivatives.gradients, 0)
            root.curvature = _total(binned, plan, derivatives.curvatures, 1)
        cut_histogram(binned, group, sums, root, plan.min_leaf, plan.penalty, plan.scratch)


@inlined
def _search_children(
    binned: Binned, plan: Plan, smaller: Node, larger: Node, derivatives: Derivatives
) -> None:
    """Cut two children, a group at a time for the cache's sake. The larger's sums are by subtraction."""
    rows = after(plan.rows, smaller.start)
    count = smaller.end - smaller.start
    for group in range(binned.groups):
        part = _sums(binned, plan, smaller, group)
        whole = _sums(binned, plan, larger, group)
        if binned.is_one_to_one and count < 2 * plan.min_leaf:  # the same numbers, with less to do
            add_rows(binned, group, rows, count, 1, derivatives, -1.0, whole)
        else:
            fill_histogram(binned, group, rows, count, derivatives, part, plan.spare)
            cut_histogram(binned, group, part, smaller, plan.min_leaf, plan.penalty, plan.scratch)
            for i in range(binned.bins * SUMS):
                vectors(whole)[i] = vectors(whole)[i] - vectors(part)[i]
        cut_histogram(binned, group, whole, larger, plan.min_leaf, plan.penalty, plan.scratch)


@inner
def _total(binned: Binned, plan: Plan, terms: Pointer, which: int) -> float:
    """Add up one of the root's sums: as NumPy does over the first input's bins, or else row by row."""
    if not plan.totals_by_bins:
        total = 0.0
        for row in range(binned.size):
            total += np.float64(np.float32(terms[row]))
        return total
    for code in range(plan.most_bins + 1):
        plan.scratch[code] = plan.histograms[code * BIN + which] if code < binned.bins else 0.0
    return pairwise_sum(plan.scratch, plan.most_bins + 1)


@inlined
def _begin(node: Node, start: int, end: int, depth: int) -> None:
    node.start = start
    node.end = end
    node.depth = depth
    node.gain = 0.0
    node.step = 0.0
    node.histogram = 0
    node.left = 0


@inlined
def _split(binned: Binned, plan: Plan, parent: Node, left: Node, right: Node) -> None:
    """Divide a node's rows between its children, keeping their order."""
    codes = after(binned.codes, parent.input // WIDTH * binned.size * WIDTH + parent.input % WIDTH)
    on_right = after(plan.rows, binned.size)
    middle = parent.start
    for i in range(parent.start, parent.end):
        row = plan.rows[i]
        plan.rows[middle] = row
        on_right[i - middle] = row
        middle += codes[row * WIDTH] <= parent.last_bin
    for i in range(middle, parent.end):
        plan.rows[i] = on_right[i - middle]
    _begin(left, parent.start, middle, parent.depth + 1)
    _begin(right, middle, parent.end, parent.depth + 1)
    left.gradient = parent.left_gradient
    left.curvature = parent.left_curvature
    right.gradient = parent.gradient - left.gradient
    right.curvature = parent.curvature - left.curvature
    left.step = newton_step(left.gradient, left.curvature, plan.penalty)
    right.step = newton_step(right.gradient, right.curvature, plan.penalty)


@inlined
def _offer(heap: Pointer, waiting: int, number: int, nodes: np.ndarray) -> int:
    """Put a node on the heap if it has a cut that gains, and return how many are then waiting."""
    if nodes[number].gain <= 0:
        return waiting
    _rise(heap, waiting, number, nodes)
    return waiting + 1


@inlined
def _rise(heap: Pointer, place: int, number: int, nodes: np.ndarray) -> None:
    while place and nodes[number].gain > nodes[heap[(place - 1) // 2]].gain:
        heap[place] = heap[(place - 1) // 2]
        place = (place - 1) // 2
    heap[place] = number


@inlined
def _pop(heap: Pointer, last: int, nodes: np.ndarray) -> int:
    """Take the node with the greatest gain off the heap. Equal gains come in the order of `heapq`."""
    top = heap[0]
    place = 0
    while 2 * place + 1 < last:
        child = 2 * place + 1
        if child + 1 < last and nodes[heap[child]].gain <= nodes[heap[child + 1]].gain:
            child += 1
        heap[place] = heap[child]
        place = child
    _rise(heap, place, heap[last], nodes)
    return top


@inlined
def _write(
    binned: Binned, plan: Plan, nodes: np.ndarray, count: int, scores: Pointer, trees: Trees, tree: int
) -> None:
    """Write down a tree in the order of `Trees`, and add its steps to the scores of its rows."""
    for number in range(count - 1, -1, -1):
        node = nodes[number]
        node.leaves = nodes[node.left].leaves + nodes[node.left + 1].leaves if node.left else 1
    first = trees.firsts[tree]
    trees.firsts[tree + 1] = first + nodes[0].leaves
    nodes[0].low = 0
    nodes[0].split = first
    for number in range(count):
        node = nodes[number]
        if not node.left:
            step = node.step * plan.learning_rate
            trees.values[first + node.low] = step
            for i in range(node.start, node.end):
                scores[plan.rows[i]] += step
            continue
        left = nodes[node.left]
        right = nodes[node.left + 1]
        left.low = trees.low[node.split] = node.low
        right.low = trees.middle[node.split] = node.low + left.leaves
        left.split = node.split + 1
        right.split = node.split + left.leaves
        trees.high[node.split] = node.low + node.leaves
        trees.inputs[node.split] = node.input
        trees.thresholds[node.split] = binned.edges[node.input * binned.bins + node.last_bin]
