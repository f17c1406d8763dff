"""What a model is, and what its fast path is given."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from cvdist import streams
from cvdist.kernels.random import permutations
from cvdist.schemes.registry import Inner
from cvdist.schemes.splitting import Splitting
from cvdist.schemes.table import SplitTable, split_rows, split_table

RISK_ROWS = 10_000


@dataclass(frozen=True)
class Sample:
    """What a model's `sample` may return in place of the pair X, y.

    `groups` labels each row, for schemes with `group = true`. `context` is passed on to `risk`.
    """

    X: Any
    y: Any
    _: KW_ONLY
    groups: Any = None
    context: Any = None


class Model(Protocol):
    """Any class with these members. A study's `params` and `sweep` are its keyword arguments.

    Optional members:

    - `risk(fitted)`: the true generalization error. Where `sample` returns a third item, it is
      `risk(fitted, item)`. Without it, risk is the mean loss on `risk_rows` rows (an attribute, 10,000 by
      default) that `sample` draws anew for each replication.
    - `best_risk(candidate)`: the lowest risk that the candidate can reach.
    - `true_candidate`: the candidate that generated the data.
    - `estimated`: which of "risk" and "best_risk" are estimates rather than exact.
    - `score_batch(batch)`: the fast path. It returns `Scores`, equal to the plain loop's.
    - `iterative`: True where a fit magnifies rounding, so that the two paths agree only in most values.
    - `record(fitted)`: a dict of numbers about a fit to all rows. Those of the selected candidate are kept.
    - `fixed_data`: True where every replication has the same data on purpose.

    Built-in models have some more, which `simulation.members` lists. `compiled_fitter(batch)` gives a
    `Fitter`, which serves every scheme. `batch_kinds` are the kinds of splitting that `score_batch` can do.
    """

    @property
    def candidates(self) -> Sequence[Any]:
        """The default list, simplest first."""

    def sample(self, rng: np.random.Generator, n: int) -> Sample | tuple[Any, ...]:
        """Draw X of shape (n, p) and y of shape (n,)."""

    def fit(self, X: np.ndarray, y: np.ndarray, candidate: Any, rng: np.random.Generator) -> Any:
        """Fit one candidate. The result is passed to `loss` and `risk`."""

    def loss(self, fitted: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """One loss for each row."""


class Scores(NamedTuple):
    """Every candidate's scores, before selection. NaN marks a failure."""

    estimate: np.ndarray  # (candidate, splitting, replication): mean over the splits of the mean test loss
    risk: np.ndarray  # (candidate, splitting, replication): mean over the splits of the fit's risk
    risk_refit: np.ndarray  # (candidate, replication): risk of the fit to all rows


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
    measures_risk: bool = False  # whether to measure the error of an estimated risk

    def __len__(self) -> int:
        return len(self.replications)

    def sample(self, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """The data that the plain loop sees: X of shape (replication, n, p) and y of (replication, n)."""
        drawn = [model.sample(streams.generator(key), self.n) for key in self.keys("data")]
        pairs = [(each.X, each.y) if isinstance(each, Sample) else each for each in drawn]
        X, y = (self.shuffled(np.stack([each[item] for each in pairs])) for item in (0, 1))
        return X, y

    def splits(self, splitting: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each split's design rows and test rows, as indices of shape (replication, rows)."""
        each = (split_rows(self.splittings[splitting], key) for key in self.keys("splits"))
        for split in zip(*each, strict=True):
            yield np.stack([design for design, _ in split]), np.stack([test for _, test in split])

    def keys(self, purpose: streams.Purpose) -> np.ndarray:
        return streams.keys(self.seed, self.n, self.replications, purpose)

    def normals(self, purpose: streams.Purpose, count: int) -> np.ndarray:
        """Row r is what `rng.standard_normal(count)` gives in replication r of the plain loop."""
        return streams.normals(self.keys(purpose), count)

    def shuffled(self, data: np.ndarray) -> np.ndarray:
        """`data`, of shape (replication, n, …), with each replication's rows in the order that is split."""
        if not self.shuffle:
            return data
        return data[np.arange(len(self))[:, None], permutations(self.keys("shuffle"), 0, self.n)]

    @property
    def table(self) -> SplitTable:
        return split_table(self.splittings)


def parts(batch: Batch, size: int) -> Iterator[Batch]:
    """The batch in parts of `size` replications, or of one, so that memory is bounded."""
    for start in range(0, len(batch), size := max(size, 1)):
        yield replace(batch, replications=batch.replications[start : start + size])


def joined(scores: Iterable[Scores]) -> Scores:
    return Scores(*(np.concatenate(each, axis=-1) for each in zip(*scores, strict=True)))
