"""Counter-based keys, and the draws made from them. Any change here needs a new `streams.VERSION`."""

import numpy as np

from cvdist.kernels.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def derive(key: np.uint64, index: int) -> np.uint64:
    """Return output `index` of the SplitMix64 sequence that starts at `key`. No two indices collide."""
    z = np.uint64(key) + np.uint64(index + 1) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def derive_many(key: np.uint64, start: int, count: int) -> np.ndarray:
    keys = np.empty(count, np.uint64)
    for i in range(count):
        keys[i] = derive(key, start + i)
    return keys


@kernel
def fill_permutation(order: np.ndarray, key: np.uint64, index: int) -> None:
    """Fill `order` with permutation number `index` of the stream `key` (Fisher–Yates)."""
    stream = derive(key, index)
    for i in range(order.size):
        uniform = np.int64(derive(stream, i) >> np.uint64(11)) * 2.0**-53
        j = np.uint64(np.int64(uniform * (i + 1)))
        order[i] = order[j]
        order[j] = i


@kernel
def permutations(keys: np.ndarray, index: int, n: int) -> np.ndarray:
    orders = np.empty((keys.size, n), np.int64)
    for r in range(keys.size):
        fill_permutation(orders[r], keys[r], index)
    return orders


@kernel
def normals(rng: np.random.Generator, state: np.ndarray, keys: np.ndarray, count: int) -> np.ndarray:
    """Draw `count` standard normals for each key. `state` is a view of the four words of rng's SFC64."""
    out = np.empty((keys.size, count))
    for r in range(keys.size):
        a = derive(keys[r], 0)
        b = derive(keys[r], 1)
        c = derive(keys[r], 2)
        counter = np.uint64(1)
        for _ in range(12):  # the rounds that NumPy discards when it seeds an SFC64
            word = a + b + counter
            counter += np.uint64(1)
            a = b ^ (b >> np.uint64(11))
            b = c + (c << np.uint64(3))
            c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
        state[0] = a
        state[1] = b
        state[2] = c
        state[3] = counter
        row = out[r]
        drawn = rng.standard_normal(count)
        for i in range(count):
            row[i] = drawn[i]
    return out
