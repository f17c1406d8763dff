"""From a study's parameters to a model. Every built-in source is assembled in this way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

from cvdist.checks import whole
from cvdist.errors import InputError
from cvdist.learners.base import Learner
from cvdist.learners.candidates import MAX_CANDIDATES
from cvdist.learners.registry import classify, learners_of
from cvdist.metrics.registry import Loss, MetricEntry, asks_for_classes, loss_for, metric_for
from cvdist.models.model import Model
from cvdist.models.records import asks_for_separation, recorder
from cvdist.sources.base import Source, Wanted

S = TypeVar("S", bound=Source)


class Preset(Generic[S]):
    """The parameters that every source takes beside its own.

    A subclass gives a source candidates that only it knows, such as the orders of a series, and what is
    known of them: their best risks, the true one, a fused kernel.

    Parameters
    ----------
    loss
        What selects among the candidates: "squared", "absolute", "zero_one", "log", "brier", "1-auc",
        "1-balanced_accuracy" or "file.py:function". By default "squared", or "zero_one" for classes.
    risk_rows
        The rows on which a truth is measured, where it has no closed form. By default, 100 for each row of
        the sample and at least 10,000; for a table, all its other rows.
    record
        What to keep of the final model: "nonzero_weights", "separated" for whether a plane separates the
        sample's two classes, or "file.py:function" of the fitted estimator.
    candidates
        scikit-learn estimators. By default, linear or logistic regression.
    """

    own_classify: bool | None = False  # the task of the preset's own candidates
    risk_rows_range = (1, 10**7)

    def __init__(
        self,
        loss: Loss | None = None,
        risk_rows: int | None = None,
        record: object = None,
        candidates: Sequence[Any] | None = None,
    ) -> None:
        self.loss = loss
        self.risk_rows = None if risk_rows is None else whole("risk_rows", risk_rows, *self.risk_rows_range)
        self.record = recorder(record)
        self.asks_for_separation = asks_for_separation(record)
        if candidates is not None and (not isinstance(candidates, list | tuple | range) or not candidates):
            raise InputError(f"candidates must be a list of one or more, not {candidates!r}.")
        self.candidates = candidates

    def is_own(self, entry: object) -> bool:
        """Tell whether an entry of `candidates` is in the preset's own terms. If not, it names a learner."""
        return False

    def own_learners(self, entry: Any, source: S) -> Iterator[Learner]:
        """Yield the learners that such an entry stands for."""
        raise NotImplementedError

    def default_candidates(self, source: S) -> Sequence[Any]:
        return source.default_candidates()

    def wanted(self, classes: bool | None, learners: Sequence[Learner]) -> Wanted:
        """Say what the source must give. `learners` are those that are not the preset's own."""
        return Wanted(classes, gaps=any(learner.imputes for learner in learners))

    def add_knowledge(self, model: Model, source: S) -> None:
        """Give the model what is known of the preset's own candidates."""

    def assemble(
        self,
        make_source: Callable[[Wanted], S],
        metrics: Sequence[MetricEntry],
        listed: Sequence[MetricEntry],
    ) -> Model:
        """Build the named learners first, since they may decide the source's task, and then the rest."""
        entries: Sequence[Any] = self.candidates or ()
        named = {i: learners_of([entry]) for i, entry in enumerate(entries) if not self.is_own(entry)}
        others = [learner for each in named.values() for learner in each]
        classes = self._wants_classes(others, has_own=len(named) < len(entries), metrics=[*listed, *metrics])
        source = make_source(self.wanted(classes, others))

        entries = self.candidates or self.default_candidates(source)
        every = self._learners(entries, named, source)
        learners = [learner.for_inputs(source.inputs) for learner in islice(every, MAX_CANDIDATES + 1)]
        if len(learners) > MAX_CANDIDATES:
            raise InputError(f"there are over {MAX_CANDIDATES:,} candidates. List fewer.")

        loss = loss_for(source.task, self.loss)
        reported = [metric_for(source.task, entry) for entry in metrics] or [loss]
        model = Model(source, learners, loss, reported, source.truths(self.risk_rows), record=self.record)
        model.counts_separation = self._counts_separation(source, learners)
        model.picked = {"candidates": entries, "loss": loss.name}
        self.add_knowledge(model, source)
        return model

    def _counts_separation(self, source: S, learners: Sequence[Learner]) -> bool:
        if self.asks_for_separation and source.task.classes != 2:
            raise InputError('the record "separated" needs two classes. Remove it, or use classifiers.')
        is_minded = any(learner.minds_separation for learner in learners)
        return self.asks_for_separation or (source.counts_separation and is_minded)

    def _learners(
        self, entries: Sequence[Any], named: Mapping[int, list[Learner]], source: S
    ) -> Iterator[Learner]:
        for position, entry in enumerate(entries):
            if self.is_own(entry):
                yield from self.own_learners(entry, source)
            else:
                yield from named.get(position) or learners_of([entry])

    def _wants_classes(
        self, learners: Sequence[Learner], has_own: bool, metrics: Sequence[MetricEntry]
    ) -> bool | None:
        """The learners decide. Where they suit both tasks, the loss and then the metrics do."""
        wishes = [classify(learners), self.own_classify if has_own else None, asks_for_classes(self.loss)]
        wishes += [asks_for_classes(entry) for entry in metrics]
        return next((wish for wish in wishes if wish is not None), None)


def is_number(entry: object) -> bool:
    return not isinstance(entry, str | Mapping | list | tuple) and not hasattr(entry, "fit")


def position_of(label: str, learners: Sequence[Learner]) -> int | None:
    labels = [learner.label for learner in learners]
    return labels.index(label) if label in labels else None
