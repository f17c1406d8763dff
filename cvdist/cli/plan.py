from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import cvdist
from cvdist.cli.printing import Stores
from cvdist.errors import counted, duration, printable

if TYPE_CHECKING:
    from cvdist.runner.plan import Cost

_WAYS = {"fast": "fast path", "plain": "plain loop", "both": "fast path or plain loop, by swept point"}


def plan(
    study: Path,
    /,
    *,
    output: Annotated[str | None, Parameter(name=["--output", "-o"])] = None,
    cluster: Path | None = None,
    replications: int | None = None,
    experiment: tuple[str, ...] = (),
    reuse: Stores = (),
    accept_changes: bool = False,
) -> None:
    """Check a study and estimate its cost. Writes nothing.

    Parameters
    ----------
    study
        The study file.
    output
        Count only what this store lacks.
    cluster
        Also estimate the core-hours with this cluster profile.
    replications
        Use this count instead of the study's.
    experiment
        Only this experiment of the study. It can be given several times.
    reuse
        Other stores, from which to take what they have computed of the study. They are not changed.
    accept_changes
        Go on with an edited model or other libraries, if a few finished replications come out the same.
    """
    from cvdist.runner.plan import cost_grid

    result = cvdist.plan(
        study,
        output,
        replications=replications,
        experiment=experiment,
        reuse=reuse,
        accept_changes=accept_changes,
        cluster=cluster,
    )
    print(cost_grid(result).text())
    for name, each in result.experiments.items():
        _print_ways(name, each)
    if result.cap_cpu_seconds > result.cpu_seconds:
        print(
            "\nUnder `until`, that is an estimate. At the caps, the CPU time would be "
            f"{duration(result.cap_cpu_seconds)}."
        )
    if cost := result.cluster:
        print(
            f"\nOn the cluster: about {cost.core_hours:,.{3 if cost.core_hours < 1 else 1}f} core-hours. "
            f"With {counted(cost.jobs, 'job')}, that takes {duration(cost.seconds)} in "
            f"{counted(cost.rounds, 'round')}, besides the wait in the queue."
        )


def _print_ways(name: str, cost: "Cost") -> None:
    print(f"\n{name}")
    for way, words in _WAYS.items():
        if schemes := [scheme for scheme, own in cost.paths.items() if own == way]:
            print(printable(f"  {words}: {'; '.join(schemes)}"))
    for engine in dict.fromkeys(cost.engines.values()):
        labels = [label for label, own in cost.engines.items() if own == engine]
        more = f"; and {len(labels) - 5:,} more" if len(labels) > 5 else ""
        print(printable(f"  {engine} engine: {'; '.join(labels[:5])}{more}"))
