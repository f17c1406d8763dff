"""Monte Carlo studies of cross-validation: how should the data be split?

The names in `__all__` are the public interface. Each is imported at first use, so that start-up is quick.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from cvdist.errors import InputError, RunError
from cvdist.version import __version__

if TYPE_CHECKING:
    from cvdist.advice.advising import advise
    from cvdist.cube.reading import open
    from cvdist.cube.summarizing import summarize
    from cvdist.cube.verifying import verify
    from cvdist.models.estimators import EstimatorModel
    from cvdist.paper.reproducing import reproduce
    from cvdist.runner.checking import check
    from cvdist.runner.clusters.submitting import cancel, submit
    from cvdist.runner.estimating import plan
    from cvdist.runner.replaying import replay
    from cvdist.runner.running import run
    from cvdist.runner.status import status
    from cvdist.statistics import exact
    from cvdist.statistics.summary import Summary
    from cvdist.viz import plots
    from cvdist.viz.reporting import report
    from cvdist.viz.serving import explore

_MODULES = {"exact": "statistics.exact", "plots": "viz.plots"}
_HOMES = {
    "Summary": "statistics.summary",
    "EstimatorModel": "models.estimators",
    "advise": "advice.advising",
    "cancel": "runner.clusters.submitting",
    "check": "runner.checking",
    "replay": "runner.replaying",
    "explore": "viz.serving",
    "report": "viz.reporting",
    "open": "cube.reading",
    "plan": "runner.estimating",
    "reproduce": "paper.reproducing",
    "run": "runner.running",
    "status": "runner.status",
    "submit": "runner.clusters.submitting",
    "summarize": "cube.summarizing",
    "verify": "cube.verifying",
}

__all__ = [
    "EstimatorModel",
    "InputError",
    "RunError",
    "Summary",
    "__version__",
    "advise",
    "cancel",
    "check",
    "exact",
    "explore",
    "open",
    "plan",
    "plots",
    "replay",
    "report",
    "reproduce",
    "run",
    "status",
    "submit",
    "summarize",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return pkgutil.resolve_name(f"cvdist.{_MODULES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module 'cvdist' has no attribute {name!r}")
    return pkgutil.resolve_name(f"cvdist.{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
