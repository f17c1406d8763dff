"""A batch of replications, and what a fused kernel or a user's `score_batch` makes of one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from cvdist import streams
from cvdist.kernels.random import permutations
from cvdist.schemes.registry import Inner
from cvdist.schemes.splitting import Splitting
from cvdist.schemes.table import SplitTable, split_rows, split_table
from cvdist.sources.base import Sample


class Scores(NamedTuple):
    """Every candidate's scores, before selection. NaN marks a failure."""

    estimate: np.ndarray  # (candidate, splitting, replication): mean over the splits of the mean test loss
    risk: np.ndarray  # (candidate, splitting, replication): mean over the splits of the fit's risk
    risk_refit: np.ndarray  # (candidate, replication): risk of the fit to all rows


class SampledScores(NamedTuple):
    """Scores whose risks were measured on a sample of rows."""

    scores: Scores
    variance: np.ndarray  # of risk_refit, by (candidate, replication)


@dataclass(frozen=True)
class Batch:
    """Consecutive replications at one n, to be scored under every splitting.

    A user's fast path may rely on `n`, `len(batch)`, `len(batch.splittings)`, `sample` and `splits`.
    """

    seed: int
    n: int
    replications: range
    splittings: tuple[Splitting, ...]
    shuffle: bool = False
    inner: Inner | None = None
    code: Mapping[str, Any] = field(default_factory=dict, compare=False)  # of users' splitters, by reference
    records: tuple[str, ...] = ()  # the names that the model's `record` gives

    def __len__(self) -> int:
        return len(self.replications)

    def sample(self, model: Any) -> tuple[np.ndarray, np.ndarray]:
        """Draw the data that the plain loop sees: X (replication, n, p), y (replication, n)."""
        pairs = []
        for key in self.keys("data"):
            streams.seed_global_generators(key)
            drawn = model.sample(streams.generator(key), self.n)
            pairs.append((drawn.X, drawn.y) if isinstance(drawn, Sample) else drawn)
        X = np.stack([pair[0] for pair in pairs])
        y = np.stack([pair[1] for pair in pairs])
        return self.shuffled(X), self.shuffled(y)

    def splits(self, splitting: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each split's training rows and test rows, as indices of shape (replication, rows)."""
        each = (split_rows(self.splittings[splitting], key) for key in self.keys("splits"))
        for split in zip(*each, strict=True):
            yield np.stack([training for training, _ in split]), np.stack([test for _, test in split])

    def keys(self, purpose: streams.Purpose) -> np.ndarray:
        return streams.keys(self.seed, self.n, self.replications, purpose)

    def shuffled(self, data: np.ndarray) -> np.ndarray:
        """Put each replication's rows in the order that is split. `data` has the axes (replication, n, …)."""
        if not self.shuffle:
            return data
        return data[np.arange(len(self))[:, None], permutations(self.keys("shuffle"), 0, self.n)]

    @property
    def table(self) -> SplitTable:
        return split_table(self.splittings)


def parts(batch: Batch, size: int) -> Iterator[Batch]:
    """Divide a batch into parts of `size` replications, or of one, so that memory is bounded."""
    size = max(size, 1)
    for start in range(0, len(batch), size):
        yield replace(batch, replications=batch.replications[start : start + size])


def joined(scores: Iterable[Scores]) -> Scores:
    """Join the scores of consecutive batches."""
    return Scores(*(np.concatenate(each, axis=-1) for each in zip(*scores, strict=True)))
