"""Small dense linear algebra, on a matrix in each lane. Of a symmetric matrix, the lower half is used."""

from cvdist.kernels.lanes import Lanes, Matrix, Row, inner, splat
from cvdist.kernels.simd import fma, magnitude


@inner
def dot(a: Row, b: Row, start: int, stop: int, total: Lanes) -> Lanes:
    """total + Σ a[j]·b[j] over start ≤ j < stop."""
    for j in range(start, stop):
        total = fma(a[j], b[j], total)
    return total


@inner
def clear(A: Matrix, size: int) -> None:
    for i in range(size):
        for j in range(i + 1):
            A[i][j] = splat(0.0)


@inner
def subtract(A: Matrix, B: Matrix, size: int, out: Matrix) -> None:
    for i in range(size):
        for j in range(i + 1):
            out[i][j] = A[i][j] - B[i][j]


@inner
def add_products(gram: Matrix, size: int, rows: Matrix, first: int, step: int, count: int) -> None:
    """Add zz′ for `count` rows z. Both matrices need three columns to spare.

    The rows go in strictly one by one, so a sum is the same wherever it was paused.
    """
    for i in range(size):
        out = gram[i]
        for j in range(0, i + 1, 4):  # four sums at once, as each must wait for its last addition
            s0 = out[j]
            s1 = out[j + 1]
            s2 = out[j + 2]
            s3 = out[j + 3]
            for r in range(count):
                z = rows[first + r * step]
                s0 = fma(z[i], z[j], s0)
                s1 = fma(z[i], z[j + 1], s1)
                s2 = fma(z[i], z[j + 2], s2)
                s3 = fma(z[i], z[j + 3], s3)
            out[j] = s0
            out[j + 1] = s1
            out[j + 2] = s2
            out[j + 3] = s3


@inner
def add_inner_products(A: Matrix, rows: Matrix, first: int, count: int, start: int, stop: int) -> None:
    """Add the inner products of `count` rows with each other, over columns start…stop−1."""
    for i in range(count):
        for j in range(i + 1):
            A[i][j] = dot(rows[first + i], rows[first + j], start, stop, A[i][j])


@inner
def factor(A: Matrix, columns: int, rows: int, scales: Row) -> Lanes:
    """Overwrite the first `columns` columns with those of L in A = LDL′, and their diagonal with 1/D.

    Row `rows` is a right-hand side, for `substitute`. Returns the inflation Σ scales[j]/|D[j]|: how much
    the solve magnifies the rounding in A, if A[j][j] was computed from numbers of size scales[j].
    """
    inflation = splat(0.0)
    for j in range(columns):
        row = A[j]
        scaled = A[rows + 1]
        pivot = row[j]
        for k in range(j):
            scaled[k] = -A[k][j]  # the upper half holds DL′
            pivot = fma(row[k], scaled[k], pivot)
        row[j] = inverse = splat(1.0) / pivot
        inflation = fma(scales[j], magnitude(inverse), inflation)
        for i in range(j + 1, rows + 1):
            row[i] = entry = dot(A[i], scaled, 0, j, A[i][j])
            A[i][j] = entry * inverse
    return inflation


@inner
def substitute(A: Matrix, free: int, rows: int, x: Row) -> None:
    """After `factor`, solve the first `free` equations for x[:free] from x[free:rows]. Sets x[rows] = −1."""
    x[rows] = splat(-1.0)
    for j in range(free - 1, -1, -1):
        total = A[rows][j]
        for i in range(rows - 1, j, -1):
            total = fma(-A[i][j], x[i], total)
        x[j] = total


@inner
def whiten(A: Matrix, roots: Row, size: int, x: Row, out: Row) -> None:
    """Set out = D^(−½)L⁻¹x, from the result of `factor`. `roots` is D^(−½)."""
    for i in range(size):
        out[i] = -dot(A[i], out, 0, i, -x[i])
    for i in range(size):
        out[i] = out[i] * roots[i]


@inner
def quadratic_form(A: Matrix, x: Row, size: int) -> Lanes:
    total = splat(0.0)
    for i in range(size):
        half = dot(A[i], x, 0, i, splat(0.5) * A[i][i] * x[i])
        total = fma(half, x[i], total)
    return total + total
