"""The key `select`: the rule that picks a candidate. Where it is not just "min", it is a dimension."""

from collections.abc import Sequence
from typing import Any

from cvdist.models.reports import LOWEST
from cvdist.schemes.registry import SCHEMES
from cvdist.simulation.recipe import SELECT
from cvdist.study.entries import Entry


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
