"""A user's table → a study → a recommendation."""

from cvdist.advice.advising import advise
from cvdist.advice.answers import Advice

__all__ = ["Advice", "advise"]
