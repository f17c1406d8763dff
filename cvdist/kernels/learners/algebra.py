"""Dense linear algebra on a matrix in each lane. Of a symmetric matrix, the lower half is used."""

from cvdist.kernels.lanes import Lanes, Matrix, Row, inner
from cvdist.kernels.learners.vectors import if_below, inlined, splat
from cvdist.kernels.simd import fma

RUN = 12  # rows whose products are added at once: they stay in the first-level cache
SPARE = 4  # rows and columns past its size that a matrix needs, since they are taken a few at a time


@inner
def add_products(A: Matrix, size: int, left: Matrix, right: Matrix, first: int, count: int) -> None:
    """A[i][j] += left[r][i]·right[first + r][j], for r < count in turn."""
    for i in range(0, size, 2):
        upper = A[i]
        lower = A[i + 1]
        for j in range(0, i + 2, 4):
            a0 = upper[j]
            a1 = upper[j + 1]
            a2 = upper[j + 2]
            a3 = upper[j + 3]
            b0 = lower[j]
            b1 = lower[j + 1]
            b2 = lower[j + 2]
            b3 = lower[j + 3]
            for r in range(count):
                a = left[r][i]
                b = left[r][i + 1]
                z = right[first + r]
                a0 = fma(a, z[j], a0)
                b0 = fma(b, z[j], b0)
                a1 = fma(a, z[j + 1], a1)
                b1 = fma(b, z[j + 1], b1)
                a2 = fma(a, z[j + 2], a2)
                b2 = fma(b, z[j + 2], b2)
                a3 = fma(a, z[j + 3], a3)
                b3 = fma(b, z[j + 3], b3)
            upper[j] = a0
            upper[j + 1] = a1
            upper[j + 2] = a2
            upper[j + 3] = a3
            lower[j] = b0
            lower[j + 1] = b1
            lower[j + 2] = b2
            lower[j + 3] = b3


@inlined
def dot(a: Row, b: Row, size: int) -> Lanes:
    even = odd = splat(0.0)
    for j in range(1, size, 2):
        even = fma(a[j - 1], b[j - 1], even)
        odd = fma(a[j], b[j], odd)
    return fma(a[size - 1], b[size - 1], even) + odd if size & 1 else even + odd


@inner
def factor(A: Matrix, size: int, scales: Row) -> Lanes:
    """Overwrite A with L of A = LDL′, and its diagonal with 1/D.

    Returns Σ scales[j]/D[j], which is how much a solution magnifies the rounding in A if A[j][j] came from
    numbers of size scales[j]. It is infinite unless A is positive definite.
    """
    inflation = splat(0.0)
    scaled = A[size + 3]
    for j in range(size):
        row = A[j]
        pivot = row[j]
        for k in range(j):
            scaled[k] = -A[k][j]  # the upper half holds DL′
            pivot = fma(row[k], scaled[k], pivot)
        row[j] = inverse = 1.0 / pivot
        inflation = if_below(0.0, pivot, fma(scales[j], inverse, inflation), float("inf"))
        for i in range(j + 1, size, 4):
            r0 = A[i]
            r1 = A[i + 1]
            r2 = A[i + 2]
            r3 = A[i + 3]
            s0 = r0[j]
            s1 = r1[j]
            s2 = r2[j]
            s3 = r3[j]
            for k in range(j):
                s0 = fma(r0[k], scaled[k], s0)
                s1 = fma(r1[k], scaled[k], s1)
                s2 = fma(r2[k], scaled[k], s2)
                s3 = fma(r3[k], scaled[k], s3)
            row[i] = s0
            row[i + 1] = s1
            row[i + 2] = s2
            row[i + 3] = s3
            r0[j] = s0 * inverse
            r1[j] = s1 * inverse
            r2[j] = s2 * inverse
            r3[j] = s3 * inverse
    return inflation


@inner
def solve(A: Matrix, size: int, x: Row) -> None:
    """After `factor`, overwrite x with A⁻¹x."""
    for i in range(size):
        x[i] = x[i] - dot(A[i], x, i)
    for i in range(size):
        x[i] = x[i] * A[i][i]
    for i in range(size - 1, 0, -1):
        row = A[i]
        known = -x[i]
        for j in range(i):
            x[j] = fma(row[j], known, x[j])
