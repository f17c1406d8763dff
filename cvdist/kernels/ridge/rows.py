"""A window on the rows of LANES replications, so that memory does not grow with n.

A row in the window is the chain's q columns of x, then e = y − x·centre, then y. Sums of products use e,
where those of y would cancel if the noise is small beside the signal.
"""

from typing import NamedTuple

from cvdist.kernels.lanes import LANES, Matrix, Pointer, Row, gather, inner
from cvdist.kernels.ridge.algebra import add_products, dot

PAGE = 512  # rows in data order are loaded a page at a time, since many splits share them
RUN = 16  # rows whose products are added at once: they stay in the first-level cache

START, STOP, WHITENED, ORDERS = range(4)  # a window's state


class Window(NamedTuple):
    """All but `rows` and `centre` are whole numbers, or pointers to them."""

    rows: Matrix
    centre: Row
    n: int
    q: int
    starts: Pointer  # the address of each lane's X, then of each lane's y
    x_step: int  # bytes from a row to the next
    y_step: int
    offsets: Pointer  # bytes from the start of a row to each of the chain's columns
    orders: Pointer  # n row numbers a lane. Lanes past state[ORDERS] share the last.
    addresses: Pointer  # room for as many as `starts`
    state: Pointer


@inner
def reorder(window: Window, orders: int) -> None:
    """Empty the window. Rows now follow the first `orders` of `window.orders`, or data order if that is 0."""
    window.state[START] = 0
    window.state[STOP] = 0
    window.state[ORDERS] = orders


@inner
def fetch(window: Window, start: int, stop: int) -> int:
    """Find rows start…stop−1 in `window.rows`, loading them if need be. Ask for at most RUN + q."""
    state = window.state
    if start < state[START] or stop > state[STOP]:
        if state[ORDERS]:
            state[START] = start
            state[STOP] = stop
        else:
            state[START] = start - start % PAGE
            state[STOP] = min(state[START] + PAGE + RUN + window.q, window.n)
        state[WHITENED] = 0
        _load(window)
    return start - state[START]


@inner
def _load(window: Window) -> None:
    q = window.q
    start = window.state[START]
    orders = window.state[ORDERS]
    addresses = window.addresses
    for i in range(start, window.state[STOP]):
        for lane in range(LANES):
            source = window.orders[min(lane, orders - 1) * window.n + i] if orders else i
            addresses[lane] = window.starts[lane] + source * window.x_step
            addresses[LANES + lane] = window.starts[LANES + lane] + source * window.y_step
        row = window.rows[i - start]
        for j in range(q):
            row[j] = gather(addresses, 0, window.offsets[j])
        row[q + 1] = y = gather(addresses, LANES, 0)
        row[q] = -dot(row, window.centre, 0, q, -y)


@inner
def add_rows(window: Window, gram: Matrix, start: int, stop: int) -> None:
    """Add the products of x and e over the rows between two bounds, going from `start` to `stop`."""
    step = 1 if stop > start else -1
    while start != stop:
        count = min(RUN, abs(stop - start))
        end = start + step * count
        first = fetch(window, min(start, end), max(start, end))
        add_products(gram, window.q + 1, window.rows, first if step > 0 else first + count - 1, step, count)
        start = end
