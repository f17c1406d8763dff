"""Random streams, keyed by (seed, n, replication, purpose) and by nothing else.

So a value does not depend on the workers, the block size or the rest of the grid, and one replication
sees the same noise at every scheme, ratio, candidate and swept value.
"""

import contextlib
import ctypes
import hashlib
import random as python_random
import threading
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from cvdist.kernels import random

VERSION = 1

Purpose = Literal["data", "shuffle", "splits", "fit", "risk"]


def keys(seed: int, n: int, replications: range, purpose: Purpose) -> np.ndarray:
    """Return one 64-bit key for each replication."""
    digest = hashlib.blake2b(f"{seed} {n} {purpose}".encode(), digest_size=8).digest()
    base = np.uint64(int.from_bytes(digest, "little"))
    return random.derive_many(base, replications.start, len(replications))


def generator(key: np.uint64) -> np.random.Generator:
    """A NumPy generator at the start of the stream `key`."""
    return np.random.Generator(np.random.SFC64(_Seed(key)))  # type: ignore[arg-type]


def normals(keys: np.ndarray, count: int) -> np.ndarray:
    """Draw `generator(key).standard_normal(count)` for each key, without the cost of a generator each."""
    return random.normals(_scratch.generator, _scratch.state, keys, count)


class _Scratch(threading.local):
    """A generator for each thread, with its state as an array that a kernel can set."""

    def __init__(self) -> None:
        bits = np.random.SFC64(0)
        self.generator = np.random.Generator(bits)
        self.state = np.ctypeslib.as_array((ctypes.c_uint64 * 4).from_address(bits.ctypes.state_address))


_scratch = _Scratch()


def child(key: np.uint64, number: int) -> np.uint64:
    """Return the key of one of a stream's own streams."""
    return np.uint64(random.derive(key, number))


def seed_global_generators(key: np.uint64) -> None:
    """Start the global generators of NumPy and Python from a stream, for code that draws from them."""
    np.random.seed(int(key) >> 32)
    python_random.seed(int(key))


@contextlib.contextmanager
def global_generators_kept() -> Iterator[None]:
    """Put the global generators back afterwards, since the user's own program may be drawing from them."""
    numpy_state = np.random.get_state(legacy=False)
    python_state = python_random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        python_random.setstate(python_state)


def sample_draw() -> dict[str, list[float]]:
    """A few draws of each kind. NumPy does not promise them across versions, so a store records them."""
    key = keys(0, 2, range(1), "data")
    rng = generator(key[0])
    draws = {
        "compiled normal": normals(key, 5000)[0, -2:],
        "normal": rng.standard_normal(5000)[-2:],
        "uniform": rng.random(2),
        "integers": rng.integers(1000, size=2),
        "permutation": rng.permutation(100)[:2],
        "choice": rng.choice(1000, 2, replace=False),
        "split": random.permutations(key, 0, 100)[0, :2],
    }
    return {name: values.tolist() for name, values in draws.items()}


class _Seed(ISpawnableSeedSequence):
    """Hands a key to NumPy. `SeedSequence` would do, at a cost that compiled code could not match."""

    def __init__(self, key: np.uint64) -> None:
        self.key = np.uint64(key)
        self.parent: np.random.SeedSequence | None = None

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return random.derive_many(self.key, 0, n_words).astype(dtype)

    def spawn(self, n_children: int) -> list[Any]:
        self.parent = self.parent or np.random.SeedSequence(int(self.key))
        return self.parent.spawn(n_children)
