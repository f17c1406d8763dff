"""Monte Carlo studies of cross-validation: how should the data be split?

The names in `__all__` are the public interface. Each is imported at first use, so that start-up is quick.
"""

import pkgutil
from typing import TYPE_CHECKING, Any

from cvdist.errors import InputError, RunError
from cvdist.version import __version__

if TYPE_CHECKING:
    from cvdist.advice.advise import advise
    from cvdist.models.estimators import EstimatorModel
    from cvdist.models.protocol import Sample
    from cvdist.paper.reproduce import reproduce
    from cvdist.runner.batch.cancel import cancel
    from cvdist.runner.batch.submit import submit
    from cvdist.runner.check import check
    from cvdist.runner.plan import plan
    from cvdist.runner.replay import replay
    from cvdist.runner.run import run
    from cvdist.runner.status import status
    from cvdist.statistics import exact
    from cvdist.statistics.summary import Summary
    from cvdist.store.cube import open
    from cvdist.store.export import export
    from cvdist.store.show import show
    from cvdist.store.summary import summarize
    from cvdist.store.verify import verify
    from cvdist.viz import plots
    from cvdist.viz.explorer.server import explore
    from cvdist.viz.report.page import report

_MODULES = {"exact": "statistics.exact", "plots": "viz.plots"}
_HOMES = {
    "Summary": "statistics.summary",
    "EstimatorModel": "models.estimators",
    "Sample": "models.protocol",
    "advise": "advice.advise",
    "cancel": "runner.batch.cancel",
    "check": "runner.check",
    "replay": "runner.replay",
    "explore": "viz.explorer.server",
    "export": "store.export",
    "report": "viz.report.page",
    "open": "store.cube",
    "plan": "runner.plan",
    "reproduce": "paper.reproduce",
    "run": "runner.run",
    "show": "store.show",
    "status": "runner.status",
    "submit": "runner.batch.submit",
    "summarize": "store.summary",
    "verify": "store.verify",
}

__all__ = [
    "EstimatorModel",
    "InputError",
    "RunError",
    "Sample",
    "Summary",
    "__version__",
    "advise",
    "cancel",
    "check",
    "exact",
    "explore",
    "export",
    "open",
    "plan",
    "plots",
    "replay",
    "report",
    "reproduce",
    "run",
    "show",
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
