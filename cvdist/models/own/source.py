"""A user's `sample`, as a source."""

import contextlib
import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from cvdist import streams
from cvdist.errors import InputError
from cvdist.metrics.base import Targets
from cvdist.sources.base import Drawn, Sample, Source
from cvdist.task import Task
from cvdist.truths.base import Rows

Sampler = Callable[[np.random.Generator, int], Any]

_LONG_SAMPLE = 10_000
_ROWS_TO_JUDGE = 1_000
_MOST_CLASSES = 10


class OwnSource(Source):
    """Checks what `sample` returns, and codes its classes.

    The task is what the user's class states. One that states none has y as it was drawn, which only its own
    methods read.
    """

    needs_one_target = False  # whether a built-in metric reads y

    def __init__(self, sample: Sampler, task: Task | None, learns_task: bool = False) -> None:
        """With `learns_task`, the task gains y's columns and any new class as samples show them."""
        self._sample = sample
        self._states_task = task is not None
        self._learns_task = learns_task
        self._has_few_values: dict[int, bool] = {}
        self.task = task or Task()
        self._takes_new_classes = learns_task and self.task.classes == 0

    def sample(self, rng: np.random.Generator, n: int) -> Drawn:
        drawn = _checked(self._sample(rng, n), n)
        if self.needs_one_target and drawn.y.ndim == 2:
            raise InputError(
                f"the built-in metrics need y of shape ({n},), and sample returned {drawn.y.shape}. For "
                "several columns, list a function of (y, predicted) in metrics."
            )
        if self._learns_task:
            self._learn(drawn.y)
        return self._coded(drawn)

    def draw(self, key: np.uint64, n: int) -> Drawn:
        streams.seed_global_generators(key)
        return super().draw(key, n)

    def fresh_rows(self, key: np.uint64, count: int) -> Rows:
        """A class that no sample has shown gets the code −1, which no fit predicts."""
        streams.seed_global_generators(key)
        drawn = self._coded(_checked(self._sample(streams.generator(key), count), count))
        return Rows.all_of(drawn.X, drawn=Targets.sure(drawn.y), groups=drawn.groups, given_y=drawn.given_y)

    def stratify_by_value(self, n: int) -> bool:
        if self._states_task:
            return self.task.classifies
        if n not in self._has_few_values:
            self._has_few_values[n] = self._looks_like_classes(n)
        return self._has_few_values[n]

    def _looks_like_classes(self, n: int) -> bool:
        """Judge once for all replications: text, two values, or at most ten whole numbers."""
        targets = [np.empty(0, bool)]
        source = self
        with contextlib.suppress(Exception):
            source = copy.deepcopy(self)  # the user's object may remember the replication at hand
        for key in streams.keys(0, n, range(min(-(-_ROWS_TO_JUDGE // n), 50)), "data"):
            with contextlib.suppress(Exception):  # a replication may fail
                targets.append(source.draw(key, n).y.ravel())
        if any(each.dtype.kind not in "biuf" for each in targets):
            return True
        values = np.unique(np.concatenate(targets))
        return len(values) <= 2 or (len(values) <= _MOST_CLASSES and bool(np.all(values % 1 == 0)))

    def _learn(self, y: np.ndarray) -> None:
        labels = self.task.labels
        if labels is not None and self._takes_new_classes:
            new = np.unique(y[self.task.codes(y) < 0])
            labels = np.concatenate((labels, new)) if len(labels) else new
        self.task = Task(labels, y.shape[1] if y.ndim == 2 else 0)

    def _coded(self, drawn: Drawn) -> Drawn:
        if not self.task.classifies:
            return drawn
        codes = self.task.codes(drawn.y)
        if codes.min() < 0 and not self._takes_new_classes:
            stranger = drawn.y[codes < 0].tolist()[0]
            raise InputError(
                f"y holds the class {stranger!r}, which was not known. List all in class_labels."
            )
        return drawn._replace(y=codes)


def classes_of(sample: Sampler) -> np.ndarray:
    """Find the classes in one long sample."""
    try:
        with streams.global_generators_kept():
            streams.seed_global_generators(np.uint64(0))
            drawn = sample(np.random.default_rng(0), _LONG_SAMPLE)
    except Exception as error:
        raise InputError(
            f"sample(rng, {_LONG_SAMPLE}) raised {error!r}. List the classes in class_labels."
        ) from error
    return np.unique(_checked(drawn, _LONG_SAMPLE).y)


def _checked(returned: object, n: int) -> Drawn:
    """The context is a tuple of what `risk` is passed: a third item is passed even where it is None."""
    if isinstance(returned, Sample):
        context = () if returned.context is None else (returned.context,)
    elif isinstance(returned, tuple | list) and len(returned) in (2, 3):
        context = tuple(returned[2:])
        returned = Sample(returned[0], returned[1])
    else:
        raise InputError(f"sample returned a {type(returned).__name__}. Return the pair X, y.")

    keeps_pandas = any(_is_pandas(each) and each.ndim == 2 for each in (returned.X, returned.y))
    X = returned.X if keeps_pandas and _is_pandas(returned.X) else np.asarray(returned.X)
    y = np.asarray(returned.y)
    if X.ndim != 2 or len(X) != n or y.ndim not in (1, 2) or len(y) != n:
        raise InputError(
            f"sample(rng, {n}) returned X of shape {X.shape} and y of shape {y.shape}. "
            f"They must be ({n}, p) and ({n},), or ({n}, k) for several targets."
        )
    groups = None if returned.groups is None else np.asarray(returned.groups)
    if groups is not None and groups.shape != (n,):
        raise InputError(f"sample(rng, {n}) returned groups of shape {groups.shape}. Give one label a row.")
    return Drawn(X, y, groups, context, returned.y if keeps_pandas and _is_pandas(returned.y) else y)


def _is_pandas(data: object) -> bool:
    return hasattr(data, "iloc")
