"""A goal: a statistic, compared with a number."""

import math
import re
from typing import NamedTuple

from cvdist.errors import InputError
from cvdist.statistics.distributions import distribution_of

_FORM = re.compile(r"([^<>=]+?)\s*([<>]=?)\s*([^<>=\s]+)")
_SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-"})


class Goal(NamedTuple):
    statistic: str
    relation: str  # one of <, <=, > and >=
    target: float

    @classmethod
    def parse(cls, text: str) -> "Goal":
        found = _FORM.fullmatch(str(text).translate(_SIGNS).strip())
        try:
            target = float(found[3]) if found else math.nan
        except ValueError:
            target = math.nan
        if not found or not math.isfinite(target):
            raise InputError(
                f"the goal {text!r} does not compare a statistic with a number. Write it as in "
                '"median(risk_refit) >= 0.9" or "rmse < 0.03", with the quotes.'
            )
        distribution_of(found[1])  # which refuses a malformed one
        return cls(found[1], found[2], target)

    def margin(self, value: float) -> float:
        """Give by how much a value is on the right side. It is below 0 where the goal is not met."""
        margin = value - self.target if self.relation.startswith(">") else self.target - value
        is_strict = not self.relation.endswith("=")
        return -math.ulp(0) if is_strict and margin == 0 else margin

    def __str__(self) -> str:
        return f"{self.statistic} {self.relation} {self.target:g}"
