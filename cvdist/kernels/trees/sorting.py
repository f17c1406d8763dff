"""Sorting a node's rows by an input, so that equal inputs end in the order that scikit-learn leaves them in.

That order decides how sums are rounded, and rounding decides between splits that are equally good. The sort
is Musser's introsort with Dijkstra's three-way partition. A key holds the input in its high half, and the row
in its low half, which is never compared.
"""

from cvdist.kernels.lanes import Pointer, inner
from cvdist.kernels.learners.vectors import after, inlined
from cvdist.kernels.trees.machine import count_below, fetched, ordered_bits, pick

_ROW = 0xFFFFFFFF


@inner
def sort_rows(
    source: Pointer, size: int, column: Pointer, short_run: int, keys: Pointer, runs: Pointer, out: Pointer
) -> None:
    """Put the rows `source[:size]` into `out`, in the order of column[row]."""
    for i in range(size):
        keys[i] = (ordered_bits(column[source[i]]) << 32) | source[i]
    depth = 0
    while size >> (depth // 2 + 1):
        depth += 2
    start = 0
    end = size
    waiting = 0
    while True:
        if end - start <= short_run:
            _rank(after(keys, start), end - start, after(out, start))
        elif depth == 0:
            _heapsort(after(keys, start), end - start, after(out, start))
        else:
            equal, above = _partition(keys, start, end)
            for i in range(equal, above):
                out[i] = keys[i] & _ROW
            depth -= 1
            runs[waiting] = above
            runs[waiting + 1] = end
            runs[waiting + 2] = depth
            waiting += 3
            end = equal
            continue
        if waiting == 0:
            return
        waiting -= 3
        start = runs[waiting]
        end = runs[waiting + 1]
        depth = runs[waiting + 2]


@inlined
def _partition(keys: Pointer, start: int, end: int) -> tuple[int, int]:
    """Part the keys around a median of three. Return where those equal to it, and those above it, begin."""
    first = keys[start] >> 32
    middle = keys[start + (end - start) // 2] >> 32
    last = keys[end - 1] >> 32
    pivot = max(min(first, middle), min(max(first, middle), last))
    if first == last:
        differences = 0
        for i in range(start, end):
            differences |= keys[i] ^ keys[start]
        if differences >> 32 == 0:
            return start, end
    least = pivot << 32
    equal = start
    unseen = start
    above = end
    key = keys[start]
    for _ in range(end - start):
        is_below = key < least
        is_above = key > least + _ROW
        following = pick(is_above, fetched(keys, above - 1), fetched(keys, unseen + 1))
        keys[unseen] = keys[equal]
        keys[pick(is_above, above - 1, pick(is_below, equal, unseen))] = key
        equal += is_below
        above -= is_above
        unseen += 1 - is_above
        key = following
    return equal, above


@inlined
def _rank(keys: Pointer, size: int, out: Pointer) -> None:
    """Sort a short run by counting. Equal inputs keep their order."""
    everyone = (1 << size) - 1
    for i in range(size):
        least = keys[i] & ~_ROW
        earlier = (1 << i) - 1
        place = count_below(keys, least + _ROW, earlier) + count_below(keys, least, everyone - earlier)
        out[place] = keys[i] & _ROW


@inner
def _heapsort(keys: Pointer, size: int, out: Pointer) -> None:
    unbuilt = size // 2
    while size:
        if unbuilt:
            unbuilt -= 1
        else:
            size -= 1
            out[size] = keys[0] & _ROW
            keys[0] = keys[size]
        parent = unbuilt
        key = keys[parent]
        while 2 * parent + 1 < size:
            child = 2 * parent + 1
            if child + 1 < size and keys[child] >> 32 < keys[child + 1] >> 32:
                child += 1
            if key >> 32 >= keys[child] >> 32:
                break
            keys[parent] = keys[child]
            parent = child
        keys[parent] = key
