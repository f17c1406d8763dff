"""Reading an estimator's arguments. A kernel stands in only where every one of them is understood."""

from collections.abc import Mapping, Sequence
from typing import Any

from cvdist.learners.expressions import Estimator, shortened

# scikit-learn gives this default to an argument that is on its way out.
DEPRECATED = "deprecated"


class NotCompiled(Exception):
    """No kernel stands in for an estimator. The message says why, as a clause."""


def read_arguments(estimator: Estimator, free: str, fixed: Mapping[str, Sequence[object]]) -> dict[str, Any]:
    """Return the arguments that are set. Those named in `free` may have any value, and others a `fixed` one.

    An argument of neither kind may come with a new release and change the fit, even at its default.
    """
    given = estimator.get_params(deep=False)
    arguments = {name: value for name, value in given.items() if repr(value) != repr(DEPRECATED)}
    owner = type(estimator).__name__
    for name, value in arguments.items():
        if name in free.split():
            continue
        if name not in fixed:
            raise NotCompiled(f"cvdist does not know the argument {name} of {owner}")
        if not any(isinstance(value, str | int | float | None) and value == each for each in fixed[name]):
            raise NotCompiled(f"the kernel of {owner} does not take {name}={shortened(repr(value))}")
    return arguments
