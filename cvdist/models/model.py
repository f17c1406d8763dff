"""The parts of one experiment at one swept point, put together."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cvdist.errors import InputError
from cvdist.learners.base import Fit, Learner
from cvdist.learners.compiled.base import Twin
from cvdist.learners.engines import COMPILED, SCIKIT_LEARN
from cvdist.learners.expressions import shortened
from cvdist.metrics.base import Metric
from cvdist.metrics.own import FunctionMetric, is_a_score
from cvdist.models.batch import Batch, SampledScores, Scores
from cvdist.models.reports import Report
from cvdist.schemes.splitting import Splitting
from cvdist.sources.base import Source
from cvdist.truths.base import NOISE_OUTPUTS, VARIANCE, Fits, Truth


class Path(enum.Enum):
    """The ways in which a splitting can be scored, fastest first."""

    FUSED = "fused"  # one kernel draws, splits, fits and scores
    COMPILED = "compiled"  # kernels make many fits at once
    PLAIN = "plain"  # one fit after another


@dataclass
class Model:
    source: Source
    learners: Sequence[Learner]  # the candidates, simplest first
    loss: Metric  # it selects among them
    metrics: Sequence[Metric]  # those that are reported. If the study names none, that is the loss.
    truths: Sequence[Truth]  # best first
    engine: str = COMPILED
    record: Callable[[Fit], Mapping[str, object]] | None = None  # further numbers about the final fit
    counts_separation: bool = False  # whether it also records if the sample's classes are separated
    fused: Callable[[Batch], Scores | SampledScores] | None = None  # the loss, under the paper's schemes
    best_risks: Callable[[], Sequence[float]] | None = None  # the lowest loss that each candidate can reach
    true_index: Callable[[], int | None] | None = None  # finds the candidate that made the data
    inexact: Sequence[str] = ()  # which of "risk" and "best_risk" are estimates, whatever the truths say
    iterative: bool = False  # whether a fit magnifies rounding
    fixed_data: bool = False  # whether every replication has the same data on purpose
    asked: Sequence[Report] = ()  # where the study names rules of selection
    compares: bool = False  # whether it reports its second candidate less its first, and selects none
    picked: dict[str, object] = field(
        default_factory=dict
    )  # the candidates and loss, as a study would give them
    references: dict[tuple[int, int], Fits | None] = field(default_factory=dict)  # kept by seed and n

    def __post_init__(self) -> None:
        for learner in self.learners:
            _check_suits(learner, self.source, self.scored)
        for metric in self.metrics:
            if not (metric.has_estimate or self.source.knows_probabilities):
                raise InputError(
                    f"{metric.name} needs each row's true probability, which only a simulated source knows, "
                    'such as "linear" or "population".'
                )
        if (
            len(self.learners) > 1
            and isinstance(self.loss, FunctionMetric)
            and is_a_score(self.loss.function)
        ):
            raise InputError(
                f"the loss selects the lowest value, and {self.loss.name} is better when high. List it in "
                "the experiment's `metrics`, and select by a loss."
            )

    @property
    def reports(self) -> Sequence[Report]:
        """The results that the model reports, in order. They all come from the same fits."""
        return self.asked or [Report(position) for position in range(len(self.metrics))]

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys(report.rule for report in self.reports))

    @property
    def reports_loss(self) -> bool:
        return len(self.metrics) == 1 and self.metrics[0] is self.loss

    @property
    def scored(self) -> list[Metric]:
        """The reported metrics, and then the loss if it is needed besides, to select."""
        if self.reports_loss or self.compares or len(self.learners) == 1:
            return list(self.metrics)
        return [*self.metrics, self.loss]

    def twin(self, learner: Learner) -> Twin | None:
        """Return a learner's compiled form, if it has one that the engine allows."""
        return None if learner.follows_engine and self.engine != COMPILED else learner.twin

    @property
    def engines(self) -> list[str]:
        """What fits each candidate. It is empty where that is the user's own code."""
        if not any(learner.twin or learner.follows_engine for learner in self.learners):
            return []
        return [COMPILED if self.twin(learner) else SCIKIT_LEARN for learner in self.learners]

    @property
    def is_compiled(self) -> bool:
        return any(self.twin(learner) for learner in self.learners)

    def path(self, splitting: Splitting, is_nested: bool) -> Path:
        """Choose how a splitting is scored. A fused kernel gives only means, and selects only at the end."""
        if self.fused and self.reports_loss and splitting.is_of_paper and not (is_nested or self.asked):
            return Path.FUSED
        return Path.COMPILED if self.is_compiled else Path.PLAIN

    def truth(self, metric: Metric, learner: Learner) -> Truth:
        return next(truth for truth in self.truths if truth.serves(metric, learner.is_linear))

    def noise_outputs(self, metric: Metric) -> tuple[str, ...]:
        """Name the further outputs that a metric has where its truth is sampled."""
        given = {name for learner in self.learners for name in self.truth(metric, learner).noise_outputs}
        if self.compares:  # a difference on the same rows needs no reference fit
            given &= {VARIANCE}
        return tuple(name for name in NOISE_OUTPUTS if name in given)

    def estimated(self, metric: Metric) -> tuple[str, ...]:
        """Tell which of "risk" and "best_risk" are estimates and not exact."""
        is_exact = all(self.truth(metric, learner).is_exact for learner in self.learners)
        return tuple(sorted({*self.inexact, *([] if is_exact else ["risk"])}))

    @property
    def notes(self) -> list[str]:
        """What the user should know about the data, and about estimators that could not be compiled."""
        first_by_reason: dict[str, Learner] = {}
        for learner in self.learners:
            if learner.why_not_compiled and self.engine == COMPILED:
                first_by_reason.setdefault(learner.why_not_compiled, learner)
        slow = [
            f"scikit-learn fits {shortened(learner)}, since {reason}. The values are right, but these fits "
            "may take 10 to 100 times as long as compiled ones."
            for reason, learner in first_by_reason.items()
        ]
        about_metrics = dict.fromkeys(metric.note for metric in self.metrics if metric.note)
        return [*self.source.notes, *about_metrics, *slow]


def _check_suits(learner: Learner, source: Source, metrics: Sequence[Metric]) -> None:
    task = source.task
    if learner.classifies not in (None, task.classifies):
        wanted = "classifier" if task.classifies else "regressor"
        raise InputError(f"{shortened(learner)} does not suit {task.name}. Use a {wanted}, or other data.")
    for metric in metrics:
        if not learner.gives(metric.needs):
            raise InputError(
                f"{shortened(learner)} gives no probabilities, which {metric.name} needs. Use a classifier "
                'that does, such as "LogisticRegression()", or wrap it in CalibratedClassifierCV.'
            )
