"""Each node's rows in the order of each input, without sorting.

A replication's rows are ranked once. Where nodes try many of the inputs, each hands all its sorted lists down
to its children. Where they try few, a node makes the lists that it needs from the ranks of its rows.
"""

import numpy as np

from cvdist.kernels.lanes import Pointer, inner
from cvdist.kernels.learners.vectors import after, inlined
from cvdist.kernels.trees.cuts import are_tied
from cvdist.kernels.trees.machine import count_bits, taken_bits
from cvdist.kernels.trees.records import WHOLE_SET, Node, Rules, Samples, Work


@inner
def load_set(work: Work, rules: Rules, samples: Samples, s: int) -> None:
    """Copy a training set into `work`, with weights of 1. Its lists are picked from the replication's."""
    size = samples.sizes[s]
    owner = samples.owners[s]
    for origin in range(samples.n):
        work.first_copy[origin] = -1
    for row in range(size):
        origin = samples.rows[s * work.room + row]
        work.origins[row] = origin
        work.pairs[2 * row] = samples.targets[owner * samples.n + origin]
        work.pairs[2 * row + 1] = 1.0
        work.next_copy[row] = work.first_copy[origin]
        work.first_copy[origin] = row
    for j in range(work.p):
        source = (owner * work.p + j) * samples.n
        column = after(work.inputs, j * work.room)
        rows = list_of(work, WHOLE_SET, j, 0) if work.hands_down else work.lists
        count = 0
        previous = -np.inf
        has_ties = False
        for rank in range(samples.n):
            origin = samples.orders[source + rank]
            value = samples.inputs[source + origin]
            row = work.first_copy[origin]
            while row >= 0:
                column[row] = value
                rows[count] = row
                has_ties |= are_tied(previous, value, rules.tie)
                previous = value
                count += 1
                row = work.next_copy[row]
        work.has_ties[j] = has_ties
        for rank in range(0 if work.hands_down else size):
            work.ranks[j * work.room + rows[rank]] = rank


@inlined
def list_start(work: Work, layer: int, j: int, start: int) -> int:
    return (layer * work.p + j) * work.room + start


@inlined
def list_of(work: Work, layer: int, j: int, start: int) -> Pointer:
    return after(work.lists, list_start(work, layer, j, start))


@inner
def hand_down(work: Work, node: Node, left_child: Node, right_child: Node) -> None:
    """Divide the node's list for every input by `work.goes_right`. The children's are in different layers.

    Each row is written to both, and only its own list moves on, so that nothing hangs on a branch.
    """
    size = node.end - node.start
    for j in range(work.p):
        source = list_of(work, node.layer, j, node.start)
        left = list_of(work, left_child.layer, j, node.start)
        right = list_of(work, right_child.layer, j, right_child.start)
        beyond = right[node.end - right_child.start]
        for i in range(size):
            row = source[i]
            left[0] = right[0] = row
            step = work.goes_right[row]
            right = after(right, step)
            left = after(left, 1 - step)
        right[0] = beyond


@inlined
def list_by_ranks(work: Work, j: int, rows: Pointer, size: int, words: int, out: Pointer) -> None:
    """Order some rows by input j: mark their ranks, and count the marks below each, 64 to a word."""
    ranks = after(work.ranks, j * work.room)
    marks_before = after(work.words, words)
    for i in range(size):
        work.marks[ranks[rows[i]]] = 1
    count = 0
    for word in range(words):
        bits = taken_bits(after(work.marks, 64 * word))
        work.words[word] = bits
        marks_before[word] = count
        count += count_bits(bits)
    for i in range(size):
        row = rows[i]
        rank = np.int64(ranks[row])
        out[marks_before[rank >> 6] + count_bits(work.words[rank >> 6] & ((1 << (rank & 63)) - 1))] = row
