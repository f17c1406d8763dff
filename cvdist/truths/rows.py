"""Truths that are found by scoring a fit on rows of the population."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.learners.compiled.sets import packed_values
from cvdist.metrics.base import Metric, RowMetric, Targets
from cvdist.truths.base import NOISE_OUTPUTS, VARIANCE, Fits, InputTable, Question, Replications, Rows, Truth

FEWEST_FRESH_ROWS = 10_000
FRESH_ROWS_A_ROW = 100  # so that the truth's variance is about 1% of an estimate's
SMALLEST_SHARE = 1_000  # of the rows, for one split's fit. A metric of whole sets is biased on few.
_PIECE = 10_000  # fresh rows that are drawn at once
_KEPT_VALUES = 1 << 24
_PREDICTIONS_AT_ONCE = 1 << 17
_PARTS = 10  # of a piece, whose spread gives the variance of a mean. A metric of whole sets has two.


class RowsTruth(Truth):
    """Scores the final fit on all of a replication's rows, and each split's fit on a share of them.

    The splits' shares cover the rows together, so their mean is about as precise as the final fit's value.
    """

    def size(self, replications: Replications, owner: int) -> int:
        raise NotImplementedError

    def pieces(self, replications: Replications, owner: int, start: int, stop: int) -> Iterator[Rows]:
        """Yield a replication's rows from `start` to `stop`."""
        raise NotImplementedError

    def spans(self, question: Question) -> np.ndarray:
        """Return the start and stop of each set's rows."""
        owners, places = np.unique(question.owners, return_inverse=True)
        sizes = np.array([self.size(question.replications, owner) for owner in owners.tolist()])[places]
        shares = np.clip(sizes // SMALLEST_SHARE, 1, max(question.split_count, 1))
        share = question.splits % shares
        return np.column_stack((share * sizes // shares, (share + 1) * sizes // shares))

    def risks(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        with_noise = question.is_final and bool(self.noise_outputs)
        quantities = 1 + len(NOISE_OUTPUTS) if with_noise else 1
        risks = np.zeros((quantities, len(metrics), len(question.owners), fits.candidates))
        alike: dict[tuple[int, ...], list[int]] = {}
        for s, key in enumerate(np.column_stack((question.owners, self.spans(question))).tolist()):
            alike.setdefault(tuple(key), []).append(s)
        for (owner, start, stop), sets in alike.items():
            for rows in self.pieces(question.replications, owner, start, stop):
                weight = rows.size / (stop - start)
                step = _PREDICTIONS_AT_ONCE // (rows.size * fits.candidates) + 1
                for first in range(0, len(sets), step):
                    some = np.array(sets[first : first + step])
                    if with_noise:
                        found = _with_noise(fits.only(some), metrics, rows, question.replications.reference)
                        found *= np.array([weight, weight**2, weight, weight**2])[:, None, None]
                    else:
                        found = weight * _scores(fits.only(some), metrics, rows)[None]
                    risks[:, :, some] += found.reshape(quantities, len(metrics), len(some), -1)
        return risks


def _predictions(fits: Fits, metrics: Sequence[Metric], rows: Rows) -> list[np.ndarray]:
    """Return what each metric needs, with the sets and candidates on one axis."""
    by_kind = fits.predict(rows, dict.fromkeys(metric.needs for metric in metrics))
    flat = {kind: each.reshape(*each.shape[:-3], -1, rows.size) for kind, each in by_kind.items()}
    return [flat[metric.needs] for metric in metrics]


def _scores(fits: Fits, metrics: Sequence[Metric], rows: Rows) -> np.ndarray:
    pairs = zip(metrics, _predictions(fits, metrics, rows), strict=True)
    return np.array(
        [metric.of_population(predicted, rows.targets_for(metric)) for metric, predicted in pairs]
    )


def _with_noise(fits: Fits, metrics: Sequence[Metric], rows: Rows, reference: Fits | None) -> np.ndarray:
    """Return each metric and its `NOISE_OUTPUTS`, by (quantity, metric, fit)."""
    own = _predictions(fits, metrics, rows)
    fixed = _predictions(reference, metrics, rows) if reference else None
    found = []
    for m, metric in enumerate(metrics):
        parts = _parts(rows, _PARTS if isinstance(metric, RowMetric) else 2)
        targets = rows.targets_for(metric)
        scores = _whole_and_parts(metric, own[m], targets, parts)
        gaps = scores - _whole_and_parts(metric, fixed[m], targets, parts) if fixed else scores
        shares = np.array([len(rows.index[part]) for part in parts]) / rows.size
        found.append([scores[0], _variance(scores[1:], shares), gaps[0], _variance(gaps[1:], shares)])
    return np.swapaxes(found, 0, 1)


def _parts(rows: Rows, count: int) -> list[slice | np.ndarray]:
    """Divide the rows into parts that are independent: runs of adjacent rows, or whole groups."""
    if rows.groups is None:
        count = min(count, rows.size)
        return [slice(k * rows.size // count, (k + 1) * rows.size // count) for k in range(count)]
    labels = np.unique(rows.groups, return_inverse=True)[1] % count
    return [np.flatnonzero(labels == k) for k in range(labels.max() + 1)]


def _whole_and_parts(
    metric: Metric, predicted: np.ndarray, targets: Targets, parts: list[slice | np.ndarray]
) -> np.ndarray:
    if isinstance(metric, RowMetric):
        values = metric.expected_at_rows(predicted, targets)
        return np.array([values.mean(axis=-1), *(values[:, part].mean(axis=-1) for part in parts)])
    of_parts = (metric.of_population(predicted[..., part], targets.take(part)) for part in parts)
    return np.array([metric.of_population(predicted, targets), *of_parts])


def _variance(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Estimate the variance of the whole's score from those of its parts, by (part, fit)."""
    if len(shares) < 2:
        return np.full(scores.shape[1], np.nan)
    mean = (shares[:, None] * scores).sum(axis=0)
    return (shares[:, None] * np.square(scores - mean)).sum(axis=0) / (len(shares) - 1)


class FreshRows(RowsTruth):
    """Rows that the source draws anew for each replication, a piece at a time."""

    noise_outputs = NOISE_OUTPUTS
    is_exact = False

    def __init__(
        self, draw: Callable[[np.uint64, int], Rows], count: int | None, multiple_of: int = 1
    ) -> None:
        """A fixed design is drawn whole, so pieces and shares are a `multiple_of` its rows."""
        self.draw = draw
        self.count = count
        self.multiple_of = multiple_of

    def rows_at(self, n: int) -> int:
        rows = self.count or max(FEWEST_FRESH_ROWS, _rounded_up(FRESH_ROWS_A_ROW * n, _PIECE))
        return _rounded_up(rows, self.multiple_of)

    def spans(self, question: Question) -> np.ndarray:
        spans = super().spans(question)
        starts = spans[:, 0] // self.multiple_of * self.multiple_of
        return np.column_stack((starts, _rounded_up(spans[:, 1], self.multiple_of)))

    def size(self, replications: Replications, owner: int) -> int:
        return self.rows_at(replications.n)

    def pieces(self, replications: Replications, owner: int, start: int, stop: int) -> Iterator[Rows]:
        size = self.size(replications, owner)
        length = _rounded_up(_PIECE, self.multiple_of)
        count = max(size // length, 1)  # the last piece takes the rows that are left over
        for number in range(min(start // length, count - 1), min((stop - 1) // length + 1, count)):
            first = number * length
            last = size if number == count - 1 else first + length
            rows = self._piece(replications, owner, number, last - first)
            is_whole = start <= first and last <= stop
            yield rows if is_whole else rows.take(slice(max(start - first, 0), stop - first))

    def values_held(self, n: int, inputs: int) -> int:
        return min(2 * packed_values(self.rows_at(n), inputs), _KEPT_VALUES)

    def _piece(self, replications: Replications, owner: int, number: int, size: int) -> Rows:
        kept = replications.kept
        if (owner, number) in kept:
            return kept[owner, number]
        key = replications.keys[owner]
        rows = self.draw(streams.child(key, number) if number else key, size)
        if kept and 2 * len(kept) * packed_values(size, rows.table.X.shape[1]) > _KEPT_VALUES:
            kept.popitem()  # the latest, since the rows are passed through again and again from the start
        kept[owner, number] = rows
        return rows


def _rounded_up(count: Any, multiple: int) -> Any:
    return -(-count // multiple) * multiple


class OtherRows(RowsTruth):
    """The rows of a table that a replication did not draw. Its context lists them."""

    noise_outputs = (VARIANCE,)
    is_exact = False

    def __init__(self, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None, most: int | None) -> None:
        self.rows = Rows(InputTable(X), np.arange(len(y)), Targets.sure(y), groups=groups)
        self.most = most

    def size(self, replications: Replications, owner: int) -> int:
        return len(replications.contexts[owner][: self.most])

    def pieces(self, replications: Replications, owner: int, start: int, stop: int) -> Iterator[Rows]:
        yield self.rows.take(replications.contexts[owner][start:stop])

    def values_held(self, n: int, inputs: int) -> int:
        return 2 * self.rows.size


class KnownRows(RowsTruth):
    """A finite population, each of whose rows has a known distribution of its target."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows

    def serves(self, metric: Metric, is_linear: bool) -> bool:
        return metric.takes_distribution

    def spans(self, question: Question) -> np.ndarray:
        return np.tile([0, self.rows.size], (len(question.owners), 1))

    def pieces(self, replications: Replications, owner: int, start: int, stop: int) -> Iterator[Rows]:
        yield self.rows
