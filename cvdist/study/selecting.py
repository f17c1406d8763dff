"""The key `select`: the rule that picks a candidate. Where it is not just "min", it is a dimension."""

import re
from collections.abc import Sequence
from typing import Any

from cvdist.models.reports import LOWEST
from cvdist.schemes.registry import SCHEMES
from cvdist.simulation.recipe import SELECT
from cvdist.study.entries import Entry

# For each parameter that makes a learner simpler, whether it does so as it rises.
_SIMPLIFIES = {"alpha": True, "ccp_alpha": True, "n_neighbors": True, "C": False, "max_depth": False}


def with_select_lifted(experiment: dict[str, Any]) -> dict[str, Any]:
    """Move a `select` from `inner` or `sweep` to the experiment. A user's model may sweep its own."""
    lifted = dict(experiment)
    is_built_in = ":" not in str(experiment.get("model"))
    for key in ("inner", "sweep") if is_built_in else ("inner",):
        table = lifted.get(key)
        if not isinstance(table, dict) or SELECT not in table:
            continue
        if lifted.get(SELECT) is not None:
            raise ValueError(f"{SELECT} is given twice. There is one selection, so keep only one.")
        lifted[SELECT] = table[SELECT]
        lifted[key] = {name: value for name, value in table.items() if name != SELECT}
    if lifted.get(SELECT) == LOWEST:
        del lifted[SELECT]
    return lifted


def check_give_errors(entries: Sequence[Entry]) -> None:
    """Refuse the one-standard-error rule for a scheme that has no such error."""
    for entry in entries:
        if "splits" not in SCHEMES[entry.options["scheme"]].intervals:
            raise ValueError(
                f'select = "1se" takes its standard error from several test sets, which {entry.label} does '
                "not give. Use kfold, permutation, rolling or a splitter."
            )


def most_complex_first(candidates: object) -> str | None:
    """Name a parameter whose grid goes from complex to simple, so that "1se" would take no simpler one."""
    for candidate in candidates if isinstance(candidates, list) else ():
        grid = candidate.get("grid") if isinstance(candidate, dict) else None
        for name, values in grid.items() if isinstance(grid, dict) else ():
            rises = _SIMPLIFIES.get(re.sub(".*__", "", name))
            are_numbers = isinstance(values, list) and all(isinstance(each, int | float) for each in values)
            if rises is not None and are_numbers and values != sorted(values, reverse=rises):
                return str(name)
    return None
