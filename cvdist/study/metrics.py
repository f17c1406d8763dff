"""An entry of `metrics`: a metric's name, a function's reference, or a table with its options."""

import json
import math
from typing import Any

from pydantic.json_schema import JsonSchemaValue

from cvdist.errors import InputError
from cvdist.fields import suggested
from cvdist.metrics.registry import METRICS, metric_name
from cvdist.simulation.recipe import METRIC, REFERENCE
from cvdist.study.values import exact, label

_EXAMPLE = '{ metric = "net_benefit", threshold = 0.1 }'
_IDEALS = ("low", "high")

Options = dict[str, Any]  # with "metric": all that decides its values, and a function's "ideal"


def checked_metric(given: object) -> str | Options:
    """Check an entry's form, and give it one spelling. The model checks its options."""
    table = dict(given) if isinstance(given, dict) else {METRIC: given}
    if METRIC not in table:
        raise ValueError(f"{given} names no metric. Write it as in {_EXAMPLE}.")
    name = table.pop(METRIC)
    if not isinstance(name, str) or not name.strip():
        raise ValueError(
            f'{name!r} is not a metric. Give a name such as "auc", or a table such as {_EXAMPLE}.'
        )
    own_label = table.get("label", name)
    if not isinstance(own_label, str) or not own_label.strip():
        raise ValueError(f"the label {own_label!r} is not a name. Give some text, in quotes.")
    ideal: Any = table.get("ideal", "low")
    if ideal not in _IDEALS and not (type(ideal) in (int, float) and math.isfinite(ideal)):
        raise ValueError(f'ideal = {ideal!r} says nothing of what is best. Give "low", "high" or a number.')
    try:
        json.dumps(table, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError(f"the options of {name} must be finite numbers or text.") from None
    name = name.strip()
    try:
        name = name if REFERENCE.fullmatch(name) else metric_name(name)
    except InputError as error:
        raise ValueError(str(error)) from None
    return {METRIC: name} | table if table else name


def labelled(entries: list[str | Options]) -> dict[str, Options]:
    """Give each checked entry its label. Raises ValueError where two differ but have one label."""
    found: dict[str, Options] = {}
    for entry in entries:
        options = dict(entry) if isinstance(entry, dict) else {METRIC: entry}
        name = options.pop("label", None) or _label(options)
        if exact(found.setdefault(name, options)) != exact(options):
            raise ValueError(
                f'two metrics have the label {name!r}. Give each its own, as in label = "other".'
            )
    return found


def entry_for(name: str, options: Options) -> str | Options:
    """Write the entry that `labelled` reads as that label with those options."""
    entry = options if name == _label(options) else options | {"label": name}
    return entry if len(entry) > 1 else entry[METRIC]


def metric_shape() -> JsonSchemaValue:
    """Describe for editors what `checked_metric` accepts."""
    name = suggested(METRICS) | {"description": 'A metric\'s name, or a function as "file.py:name".'}
    properties = {
        METRIC: name,
        "label": {"type": "string", "description": "Its coordinate in the results."},
        "threshold": {
            "type": "number",
            "description": "The probability from which a row is called positive.",
        },
        "ideal": {
            "anyOf": [{"enum": list(_IDEALS)}, {"type": "number"}],
            "description": "For a function: which values are best.",
        },
    }
    return {"anyOf": [name, {"type": "object", "properties": properties, "required": [METRIC]}]}


def _label(options: Options) -> str:
    name = options[METRIC]
    if REFERENCE.fullmatch(name):
        name = name.rpartition(":")[2].strip()
    words = [f"{key}={label(value)}" for key, value in options.items() if key not in (METRIC, "ideal")]
    return f"{name}({', '.join(words)})" if words else name
