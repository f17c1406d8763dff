"""The results that one set of fits gives: one for each metric and rule of selection."""

from typing import NamedTuple

LOWEST = "min"
ONE_STANDARD_ERROR = "1se"
RULES = (LOWEST, ONE_STANDARD_ERROR)  # of selection


class Report(NamedTuple):
    """One result of a model: a metric of the candidate that a rule selects."""

    metric: int  # its position among the model's
    rule: str = LOWEST
