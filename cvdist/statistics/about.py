"""The description of an experiment that goes with its statistics."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

LOW = -math.inf  # as an ideal: the lower, the better
HIGH = math.inf


class Measure(NamedTuple):
    """The metric, or the loss, that a series reports."""

    words: str  # its name within a sentence
    ideal: float  # LOW, HIGH or a target


@dataclass(frozen=True)
class About:
    """What a summary knows of an experiment, besides its numbers."""

    model: str
    params: dict[str, Any]
    swept: list[str]
    candidates: list[str]  # labels, in the order of p_selected_0, p_selected_1, …
    permutations: int
    keep: str
    estimated: list[str]  # which of "risk" and "best_risk" are estimates rather than exact
    notes: list[str]
    schemes: dict[str, dict[str, Any]] = field(default_factory=dict)  # each label's scheme and options
    values: dict[str, list[Any]] = field(default_factory=dict)  # of each swept dimension, as first asked for
    records: list[str] = field(default_factory=list)  # the names that the model records
    level: float = 0.95
    until: list[dict[str, Any]] = field(default_factory=list)  # each rule for stopping, with its "cap"
    metrics: dict[str, Measure] = field(default_factory=dict)  # by label, where the study lists `metrics`
    compare: bool = False  # whether every value is the second candidate's less the first's
    learners: dict[Any, list[str]] = field(default_factory=dict)  # each one's candidates, where swept

    def candidates_of(self, learner: object) -> list[str]:
        """Label the candidates of one of the swept learners, or else those of the experiment."""
        return self.learners.get(learner, self.candidates)
