from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import cvdist
from cvdist.cli.printing import Stores
from cvdist.errors import printable

if TYPE_CHECKING:
    from cvdist.runner.plan import Cost

_PATHS = {
    "fast": "many fits at once",
    "plain": "one fit after another",
    "both": "many fits at once at some swept values, and one after another at others",
}
_MOST_LABELS = 5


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
    verbose: bool = False,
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
    verbose
        Also count the blocks and files, and say what computes each scheme and candidate.
    """
    from cvdist.runner.plan import cost_table, remarks

    result = cvdist.plan(
        study,
        output,
        replications=replications,
        experiment=experiment,
        reuse=reuse,
        accept_changes=accept_changes,
        cluster=cluster,
    )
    print(cost_table(result, verbose).text())
    print("", *remarks(result), sep="\n")
    if verbose:
        for name, cost in result.experiments.items():
            _print_ways(name, cost)


def _print_ways(name: str, cost: "Cost") -> None:
    """Say how an experiment's schemes and candidates are computed."""
    print(f"\n{name}")
    for path, words in _PATHS.items():
        schemes = [scheme for scheme, own in cost.paths.items() if own == path]
        if schemes:
            print(printable(f"  {words}: {'; '.join(schemes)}"))
    for engine in dict.fromkeys(cost.engines.values()):
        labels = [label for label, own in cost.engines.items() if own == engine]
        if len(labels) > _MOST_LABELS:
            labels[_MOST_LABELS:] = [f"and {len(labels) - _MOST_LABELS:,} more"]
        print(printable(f"  {engine} engine: {'; '.join(labels)}"))
