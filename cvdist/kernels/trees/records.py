"""What the kernels are given: the rules of growth, the training sets, room to work and room for the trees."""

from typing import Any, NamedTuple

import numpy as np

from cvdist.kernels.lanes import Pointer
from cvdist.kernels.learners.vectors import WIDTH, after, inlined, zeros
from cvdist.kernels.trees.machine import LONGEST_RANKED
from cvdist.kernels.trees.twister import STATE_WORDS

GINI = 0
ENTROPY = 1
SQUARED_ERROR = 2
FRIEDMAN = 3

WHOLE_SET = 2  # the layer of `Work.lists` that holds all of a training set's rows
_HANDED_DOWN_A_MADE = 3  # lists, in the same time


class Rules(NamedTuple):
    """How every tree grows."""

    criterion: int
    classes: int  # 0 where the tree is fitted to values
    max_depth: int
    max_features: int
    min_decrease: float
    tie: float  # inputs that differ by no more count as equal
    short_run: int  # the sort keeps the order of equal inputs in runs up to this length


class Samples(NamedTuple):
    """Training sets. Set s is the first sizes[s] of rows[s], in replication owners[s]."""

    inputs: np.ndarray  # float32 (replication, input, row)
    orders: np.ndarray  # (replication, input, rank): the rows by each input.
    targets: np.ndarray  # (replication, row): values, or the classes' positions
    n: int  # rows of a replication
    owners: np.ndarray
    rows: np.ndarray  # (set, `Work.room`)
    sizes: np.ndarray
    seeds: np.ndarray
    min_leaf: np.ndarray  # by set, since each may be a share of its size
    min_split: np.ndarray
    drawn: np.ndarray  # by set: the rows that each tree draws, or 0 if it takes all


class Trees(NamedTuple):
    """Tree t has the places firsts[t] to firsts[t + 1] of the other arrays, one for each leaf.

    Its leaves are numbered from left to right. Its splits, which are one fewer, come each before its left and
    then its right subtree. A split is over the leaves from `low` up to `high`, and sends a row whose input is
    above the threshold to those from `middle` on.
    """

    firsts: np.ndarray
    inputs: np.ndarray
    thresholds: np.ndarray
    low: np.ndarray
    middle: np.ndarray
    high: np.ndarray
    values: np.ndarray  # (leaf, output)
    width: int  # the outputs of a leaf

    @classmethod
    def empty(cls, count: int, most_leaves: int, width: int) -> "Trees":
        """Reserve room for the largest trees. Memory that smaller ones leave untouched costs nothing."""
        places = count * most_leaves
        inputs, low, middle, high = np.empty((4, places), np.int32)
        firsts = np.zeros(count + 1, np.int64)
        return cls(firsts, inputs, np.empty(places), low, middle, high, np.empty(places * width), width)


# A node has the rows `Work.rows[start:end]`. It is a record in `Work.nodes`, with these fields.
NODE = np.dtype(
    [
        ("number", np.int64),
        ("start", np.int64),
        ("end", np.int64),
        ("depth", np.int64),
        ("layer", np.int64),  # of `Work.lists`
        ("constants", np.int64),  # how many inputs are known to be constant in it
        ("right_of", np.int64),  # the split whose right child it is, or −1
        ("weight", float),
        ("total", float),  # the weighted sum of the targets
        ("squares", float),
        ("impurity", float),
    ],
    align=True,
)
Node = Any


class Work(NamedTuple):
    """Room to grow one tree. A row is known by its position in the training set."""

    p: int
    room: int  # for the rows of a set
    hands_down: bool  # whether each node has a list for every input, or makes those that it needs

    # Of the training set.
    inputs: np.ndarray  # (input, row)
    has_ties: np.ndarray  # by input
    origins: np.ndarray  # by row: its number in the replication
    pairs: np.ndarray  # (row, target and weight)
    lists: np.ndarray  # (layer, input, position): each node's rows by that input.
    ranks: np.ndarray  # (input, row), unless lists are handed down
    first_copy: np.ndarray  # by row of the replication
    next_copy: np.ndarray

    # Of the tree.
    rows: np.ndarray  # node after node, in the order in which scikit-learn adds them up
    leaves: np.ndarray  # by row
    pool: np.ndarray  # the inputs, as the draws so far have shuffled them
    constants: np.ndarray  # the inputs that are constant in the node, as its ancestors found them
    nodes: np.ndarray
    class_weights: np.ndarray  # (node, class)
    waiting: np.ndarray  # the nodes that are yet to be split or made leaves
    generators: np.ndarray  # (the ensemble's and the tree's, word)

    # Of the node, by visit to an input.
    visited: np.ndarray  # the input
    column_starts: np.ndarray  # where it starts in `inputs`
    list_starts: np.ndarray  # where its sorted rows start in `lists`
    gains: np.ndarray  # of its best cut
    cuts: np.ndarray  # how many rows that leaves on the left
    must_sort: np.ndarray

    # Of the node, otherwise.
    goes_right: np.ndarray  # by row
    side_weights: np.ndarray  # (side of a cut, class)
    lane_weights: np.ndarray  # (class, lane)
    marks: np.ndarray  # by rank. All are 0 between uses.
    words: np.ndarray  # the marks as bits, and then how many come before each word
    keys: np.ndarray  # that are being sorted
    runs: np.ndarray  # (run that waits to be sorted, start, end and depth)
    x_log_x: np.ndarray  # of each whole weight

    @classmethod
    def of(cls, samples: Samples, rules: Rules) -> "Work":
        p = samples.inputs.shape[1]
        room = samples.rows.shape[1]
        hands_down = p <= _HANDED_DOWN_A_MADE * rules.max_features
        nodes = 2 * min(room, rules.max_depth) + 1
        whole = np.arange(max(room, samples.drawn.max()) + 1 if rules.criterion == ENTROPY else 0)
        return cls(
            p=p,
            room=room,
            hands_down=hands_down,
            inputs=np.empty(p * room, np.float32),
            has_ties=np.empty(p, np.uint8),
            origins=np.empty(room, np.int32),
            pairs=np.empty(2 * room),
            lists=np.empty((3 if hands_down else 1) * p * room + 1, np.int32),
            ranks=np.empty(0 if hands_down else p * room, np.int32),
            first_copy=np.empty(samples.n, np.int32),
            next_copy=np.empty(room, np.int32),
            rows=np.empty(room + 1, np.int32),
            leaves=np.empty(room, np.int32),
            pool=np.empty(p, np.int32),
            constants=np.empty(p, np.int32),
            nodes=np.empty(nodes, NODE),
            class_weights=np.empty(nodes * rules.classes),
            waiting=np.empty(nodes, np.int64),
            generators=np.empty(2 * STATE_WORDS, np.uint32),
            visited=np.empty(p, np.int64),
            column_starts=np.empty(p + WIDTH, np.int64),
            list_starts=np.empty(p + WIDTH, np.int64),
            gains=zeros(p // WIDTH + 1),
            cuts=zeros(p // WIDTH + 1),
            must_sort=np.empty(p, np.uint8),
            goes_right=np.empty(room, np.uint8),
            side_weights=np.empty(2 * rules.classes),
            lane_weights=zeros(rules.classes),
            marks=zeros(room // 64 + 1).view(np.uint8),
            words=np.empty(2 * (room // 64 + 1), np.int64),
            keys=np.empty(room + LONGEST_RANKED, np.int64),
            runs=np.empty(3 * 2 * 64, np.int64),
            x_log_x=whole * np.log2(np.maximum(whole, 1)),
        )


@inlined
def weights_of(work: Work, classes: int, node: Node) -> Pointer:
    """Return the weight of each class in a node."""
    return after(work.class_weights, node.number * classes)
