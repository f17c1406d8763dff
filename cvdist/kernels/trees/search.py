"""Which inputs a node tries, and which of their cuts it takes."""

import math

import numpy as np

from cvdist.kernels.lanes import inner
from cvdist.kernels.learners.vectors import after, inlined
from cvdist.kernels.trees.cuts import are_tied, cut_tied_values
from cvdist.kernels.trees.lists import list_by_ranks, list_start
from cvdist.kernels.trees.machine import LONGEST_RANKED, pick
from cvdist.kernels.trees.records import FRIEDMAN, Node, Rules, Work
from cvdist.kernels.trees.sorting import sort_rows

_WORDS_A_SORTED_ROW = 4  # of a set of bits, that are passed through in the same time
_ROUNDING = 16 * float(np.finfo(float).eps)


@inlined
def _next_state(state: int) -> int:
    """Take a step of Marsaglia's 32-bit xorshift."""
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    return state ^ ((state << 5) & 0xFFFFFFFF)


@inner
def visit_inputs(work: Work, rules: Rules, node: Node, set_size: int, state: int) -> tuple[int, int]:
    """Draw inputs without replacement, up to `max_features` and until one of them varies in the node.

    Those that an ancestor found constant count when drawn, and are not visited. Returns the number of visits,
    and the state of the generator.
    """
    pool = work.pool
    known = node.constants
    visits = draws = known_drawn = 0
    constants = known  # the pool holds those, then the inputs not yet drawn, and then the ones that vary
    undrawn_end = work.p
    while undrawn_end > constants and (draws < rules.max_features or undrawn_end == work.p):
        draws += 1
        state = _next_state(state)
        choices = undrawn_end - (constants - known) - known_drawn
        place = known_drawn + np.int64(np.uint32(state & 0x7FFFFFFF) % np.uint32(choices))
        if place < known:
            new_place = known_drawn
            known_drawn += 1
        else:
            place += constants - known
            if _visit(work, rules, node, set_size, visits, pool[place]):
                undrawn_end -= 1
                new_place = undrawn_end
            else:
                new_place = constants
                constants += 1
            visits += 1
        drawn = pool[place]
        pool[place] = pool[new_place]
        pool[new_place] = drawn
    for i in range(known):
        pool[i] = work.constants[i]
    for i in range(known, constants):
        work.constants[i] = pool[i]
    node.constants = constants
    return visits, state


@inlined
def _visit(work: Work, rules: Rules, node: Node, set_size: int, visit: int, chosen: int) -> bool:
    """Find the node's rows in the order of an input, and tell whether it varies among them."""
    size = node.end - node.start
    words = set_size // 64 + 1
    work.visited[visit] = chosen
    work.column_starts[visit] = chosen * work.room
    work.list_starts[visit] = (
        list_start(work, node.layer, chosen, node.start) if work.hands_down else visit * size
    )
    rows = after(work.lists, work.list_starts[visit])
    column = after(work.inputs, chosen * work.room)
    if not work.hands_down:
        unsorted = after(work.rows, node.start)
        if _WORDS_A_SORTED_ROW * size < words:
            sort_rows(unsorted, size, column, LONGEST_RANKED, work.keys, work.runs, rows)
        else:
            list_by_ranks(work, chosen, unsorted, size, words, rows)
    return not (work.has_ties[chosen] and are_tied(column[rows[0]], column[rows[size - 1]], rules.tie))


@inlined
def _sort(work: Work, rules: Rules, node: Node, visit: int) -> None:
    """Make a visit's list as scikit-learn does: by sorting the rows as the visit before it left them."""
    source = after(work.lists, work.list_starts[visit - 1]) if visit else after(work.rows, node.start)
    column = after(work.inputs, work.column_starts[visit])
    out = after(work.lists, work.list_starts[visit])
    sort_rows(source, node.end - node.start, column, rules.short_run, work.keys, work.runs, out)


@inlined
def best_visit(work: Work, visits: int) -> int:
    """Return the first visit with the greatest gain, or −1 if no input can be cut."""
    best = -1
    greatest = -np.inf
    for visit in range(visits):
        best = pick(work.gains[visit] > greatest, visit, best)
        greatest = max(greatest, work.gains[visit])
    return best


@inner
def settle_ties(work: Work, rules: Rules, node: Node, min_leaf: int, visits: int, greatest: float) -> None:
    """Cut again, as scikit-learn would, each input with ties whose gain is within rounding of the best.

    That needs its tied rows in scikit-learn's order, and so does the last visit, whose order the children
    inherit. Such an order follows from that of the visit before, and so on back to an input without ties.
    """
    margin = _ROUNDING * (node.end - node.start) * math.sqrt(node.weight) * node.squares
    least = greatest - (margin * node.weight if rules.criterion == FRIEDMAN else margin)
    is_inherited = True
    for visit in range(visits - 1, -1, -1):
        is_needed = is_inherited or work.gains[visit] >= least
        is_inherited = is_needed and _order_is_open(work, node, visit)
        work.must_sort[visit] = is_inherited
    for visit in range(visits):
        if work.must_sort[visit]:
            _sort(work, rules, node, visit)
        if work.has_ties[work.visited[visit]] and work.gains[visit] >= least:
            cut_tied_values(work, rules, node, min_leaf, visit)


@inlined
def _order_is_open(work: Work, node: Node, visit: int) -> bool:
    """Tell whether an input is equal in two rows of the node, other than copies with the same weight."""
    if not work.has_ties[work.visited[visit]]:
        return False
    rows = after(work.lists, work.list_starts[visit])
    column = after(work.inputs, work.column_starts[visit])
    for i in range(1, node.end - node.start):
        row = rows[i]
        other = rows[i - 1]
        differ = (work.origins[row] != work.origins[other]) | (
            work.pairs[2 * row + 1] != work.pairs[2 * other + 1]
        )
        if differ & (column[row] == column[other]):
            return True
    return False
