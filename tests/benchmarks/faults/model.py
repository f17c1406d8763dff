"""A model that misbehaves when a file in the folder $MISCHIEF tells it to."""

import ctypes
import os
import time
from pathlib import Path


def is_told_to(deed):
    """Each order is obeyed once, by one process."""
    for order in Path(os.environ["MISCHIEF"]).glob(f"{deed}-*"):
        try:
            order.unlink()
        except FileNotFoundError:
            continue
        return True
    return False


class Unreliable:
    candidates = ("mean",)

    def sample(self, rng, n):
        if "MISCHIEF" in os.environ:
            time.sleep(0.003)
            if is_told_to("crash"):
                ctypes.string_at(0)
            if is_told_to("hang"):
                ctypes.PyDLL(None).sleep(100_000)  # in compiled code, and holding the GIL
            if Path(os.environ["MISCHIEF"], "outage").exists():
                raise OSError("the licence server is away")
        return rng.random((n, 1)), rng.standard_normal(n)

    def fit(self, X, y, candidate, rng):
        return y.mean()

    def loss(self, fitted, X, y):
        return (y - fitted) ** 2

    def risk(self, fitted):
        return 1 + fitted**2
