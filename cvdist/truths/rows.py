"""Truths that are found by scoring a fit on rows of the population."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cvdist.learners.compiled.sets import packed_values
from cvdist.metrics.base import Metric, RowMetric, Targets
from cvdist.streams import child
from cvdist.truths.base import NOISE_OUTPUTS, VARIANCE, Fits, InputTable, Question, Replications, Rows, Truth

FEWEST_FRESH_ROWS = 10_000
FRESH_ROWS_A_ROW = 100  # so that the truth's variance is about 1% of an estimate's
SMALLEST_SHARE = 1_000  # of the rows, for one split's fit. A metric of whole sets is biased on few.
_PIECE = 10_000  # fresh rows that are drawn at once
_KEPT_VALUES = 1 << 24
_PREDICTIONS_AT_ONCE = 1 << 17
MEAN_PARTS = 10  # of a piece, whose spread gives the variance of a mean. A metric of whole sets has two.


class RowsTruth(Truth):
    """Scores the final fit on all of a replication's rows, and each split's fit on a share of them.

    The splits' shares cover the rows together, so their mean is about as precise as the final fit's value.
    """

    def size(self, replications: Replications, owner: int) -> int:
        raise NotImplementedError

    def pieces(self, replications: Replications, owner: int, start: int, stop: int) -> Iterator[Rows]:
        """Yield a replication's rows from `start` to `stop`."""
        raise NotImplementedError

    def span(self, question: Question, owner: int, split: int, training_rows: int) -> tuple[int, int]:
        """Return the start and stop of the rows on which one fit is scored."""
        size = self.size(question.replications, owner)
        shares = share_count(size, question.split_count)
        share = split % shares
        return share * size // shares, (share + 1) * size // shares

    def risks(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        with_noise = question.is_final and bool(self.noise_outputs)
        if len(question.owners) == 1 and not with_noise:
            return self._of_one_set(fits, metrics, question)
        quantities = 1 + len(NOISE_OUTPUTS) if with_noise else 1
        risks = np.zeros((quantities, len(metrics), len(question.owners), fits.candidates))
        for (owner, start, stop), sets in self._by_rows(question).items():
            for rows in self.pieces(question.replications, owner, start, stop):
                weight = rows.size / (stop - start)
                step = _PREDICTIONS_AT_ONCE // (rows.size * fits.candidates) + 1
                for first in range(0, len(sets), step):
                    some = np.array(sets[first : first + step])
                    if with_noise and question.replications.signed_noise:
                        found = _with_signed_noise(fits.only(some), metrics, rows)
                    elif with_noise:
                        found = _with_noise(fits.only(some), metrics, rows, question.replications.reference)
                        found[1::2] *= weight  # the variances take its square
                    else:
                        found = _scores(fits.only(some), metrics, rows)
                    risks[:, :, some] += weight * found.reshape(quantities, len(metrics), len(some), -1)
        return risks

    def _of_one_set(self, fits: Fits, metrics: Sequence[Metric], question: Question) -> np.ndarray:
        """Return the `risks` of one training set. The plain loop asks this of every fit, so it is lean."""
        ((owner, start, stop),) = self._by_rows(question)
        total = np.zeros((len(metrics), fits.candidates))
        for rows in self.pieces(question.replications, owner, start, stop):
            total += rows.size / (stop - start) * _scores(fits, metrics, rows)
        return total[None, :, None]

    def _by_rows(self, question: Question) -> dict[tuple[int, int, int], list[int]]:
        """Group the sets by their replication, and the start and stop of their rows."""
        alike: dict[tuple[int, int, int], list[int]] = {}
        sets = zip(
            question.owners.tolist(), question.splits.tolist(), question.training_rows.tolist(), strict=True
        )
        for s, (owner, split, training_rows) in enumerate(sets):
            alike.setdefault((owner, *self.span(question, owner, split, training_rows)), []).append(s)
        return alike


def share_count(rows: int, splits: int) -> int:
    """Return into how many shares a scheme's splits divide the rows."""
    return max(min(rows // SMALLEST_SHARE, splits), 1)


def _predictions(fits: Fits, metrics: Sequence[Metric], rows: Rows) -> list[np.ndarray]:
    """Return what each metric needs, with the sets and candidates on one axis."""
    by_kind = fits.predict(rows, {metric.needs: None for metric in metrics})
    needed = [by_kind[metric.needs] for metric in metrics]
    return [each.reshape(*each.shape[:-3], -1, each.shape[-1]) for each in needed]


def _scores(fits: Fits, metrics: Sequence[Metric], rows: Rows) -> np.ndarray:
    pairs = zip(metrics, _predictions(fits, metrics, rows), strict=True)
    return np.array(
        [metric.of_population(predicted, rows.targets_for(metric)) for metric, predicted in pairs]
    )


def _with_noise(fits: Fits, metrics: Sequence[Metric], rows: Rows, reference: Fits | None) -> np.ndarray:
    """Return each metric and its `NOISE_OUTPUTS`, by (quantity, metric, fit)."""
    own = _predictions(fits, metrics, rows)
    fixed = _predictions(reference, metrics, rows) if reference else None
    found = np.empty((1 + len(NOISE_OUTPUTS), len(metrics), own[0].shape[-2]))
    for m, metric in enumerate(metrics):
        parts = Parts.of(rows, MEAN_PARTS if isinstance(metric, RowMetric) else 2)
        targets = rows.targets_for(metric)
        scores = parts.scores(metric, own[m], targets)
        found[:, m] = 2 * (scores[0], parts.variance(scores[1:]))
        if fixed:
            gaps = scores - parts.scores(metric, fixed[m], targets)
            found[2:, m] = gaps[0], parts.variance(gaps[1:])
    return found


def _with_signed_noise(fits: Fits, metrics: Sequence[Metric], rows: Rows) -> np.ndarray:
    """Return each metric, and as its `VARIANCE` the gap between two halves, scaled to the whole's noise."""
    own = _predictions(fits, metrics, rows)
    halves = Parts.of(rows, 2)
    scale = np.sqrt(halves.sizes.prod()) / rows.size if len(halves.sizes) == 2 else np.nan
    found = np.zeros((1 + len(NOISE_OUTPUTS), len(metrics), own[0].shape[-2]))
    for m, metric in enumerate(metrics):
        scores = halves.scores(metric, own[m], rows.targets_for(metric))
        found[0, m] = scores[0]
        found[1, m] = scale * (scores[1] - scores[-1])
    return found


class Parts(NamedTuple):
    """Some rows in parts that are independent: runs of adjacent rows, or of whole groups."""

    order: np.ndarray | slice  # which puts each part's rows side by side
    starts: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, rows: Rows, count: int) -> "Parts":
        if rows.groups is None:
            return cls.runs(rows.size, count)
        labels = np.unique(rows.groups, return_inverse=True)[1] % count
        sizes = np.bincount(labels)
        return cls(np.argsort(labels, kind="stable"), np.cumsum(sizes) - sizes, sizes)

    @classmethod
    def runs(cls, rows: int, count: int) -> "Parts":
        count = min(count, rows)
        edges = np.arange(count + 1) * rows // count
        return cls(slice(None), edges[:-1], edges[1:] - edges[:-1])

    def scores(self, metric: Metric, predicted: np.ndarray, targets: Targets) -> np.ndarray:
        """Score the whole and then each part, by (whole or part, fit)."""
        if isinstance(metric, RowMetric):
            values = metric.expected_at_rows(predicted, targets)
            sums = np.add.reduceat(values[:, self.order], self.starts, axis=1)
            return np.vstack((values.sum(axis=1) / values.shape[1], (sums / self.sizes).T))
        parts = np.split(np.arange(predicted.shape[-1])[self.order], self.starts[1:])
        of_parts = (metric.of_population(predicted[..., part], targets.take(part)) for part in parts)
        return np.array([metric.of_population(predicted, targets), *of_parts])

    def variance(self, scores: np.ndarray) -> np.ndarray:
        """Estimate the variance of the whole's score from those of the parts, by (part, fit)."""
        if len(self.sizes) < 2:
            return np.full(scores.shape[1], np.nan)
        shares = self.sizes / self.sizes.sum()
        by_fit = np.ascontiguousarray(
            scores.T
        )  # so that a fit's sums do not depend on how many fits there are
        mean = (shares * by_fit).sum(axis=1, keepdims=True)
        return (shares * np.square(by_fit - mean)).sum(axis=1) / (len(shares) - 1)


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

    def span(self, question: Question, owner: int, split: int, training_rows: int) -> tuple[int, int]:
        start, stop = super().span(question, owner, split, training_rows)
        return start // self.multiple_of * self.multiple_of, _rounded_up(stop, self.multiple_of)

    def size(self, replications: Replications, owner: int) -> int:
        return self.rows_at(replications.n)

    def streams(self, key: np.uint64, size: int) -> list[tuple[np.uint64, int]]:
        """List the stream and the number of rows of each piece. The last takes what is left over."""
        length = _rounded_up(_PIECE, self.multiple_of)
        count = max(size // length, 1)
        keys = [key, *(child(key, number) for number in range(1, count))]
        return list(zip(keys, [length] * (count - 1) + [size - length * (count - 1)], strict=True))

    def pieces(self, replications: Replications, owner: int, start: int, stop: int) -> Iterator[Rows]:
        first = 0
        for number, (key, size) in enumerate(
            self.streams(replications.keys[owner], self.rows_at(replications.n))
        ):
            if first < stop and start < first + size:
                rows = self._piece(replications.kept, (owner, number), key, size)
                is_whole = start <= first and first + size <= stop
                yield rows if is_whole else rows.take(slice(max(start - first, 0), stop - first))
            first += size

    def values_held(self, n: int, inputs: int) -> int:
        return min(2 * packed_values(self.rows_at(n), inputs), _KEPT_VALUES)

    def _piece(
        self, kept: dict[tuple[int, int], Rows], place: tuple[int, int], key: np.uint64, size: int
    ) -> Rows:
        if place in kept:
            return kept[place]
        rows = self.draw(key, size)
        if kept and 2 * len(kept) * packed_values(size, rows.table.X.shape[1]) > _KEPT_VALUES:
            kept.popitem()  # the latest, since the rows are passed through again and again from the start
        kept[place] = rows
        return rows


def _rounded_up(count: int, multiple: int) -> int:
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

    def span(self, question: Question, owner: int, split: int, training_rows: int) -> tuple[int, int]:
        return 0, self.rows.size

    def pieces(self, replications: Replications, owner: int, start: int, stop: int) -> Iterator[Rows]:
        yield self.rows
