"""Building a built-in model by its name."""

import functools
import inspect
import pkgutil
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cvdist.errors import InputError, unknown
from cvdist.sources.registry import SOURCES

if TYPE_CHECKING:
    from cvdist.metrics.registry import MetricEntry
    from cvdist.models.model import Model

# The sources that have candidates of their own. Any other needs no line here.
PRESETS = {
    "location": "cvdist.models.location:LocationPreset",
    "ar": "cvdist.models.ar:OrderPreset",
    "henon": "cvdist.models.henon:NetworkPreset",
    "linear": "cvdist.models.linear:SubsetPreset",
    "population": "cvdist.models.population:PenaltyPreset",
}
_GENERAL = "cvdist.models.preset:Preset"


def source_class(name: str) -> Any:
    return pkgutil.resolve_name(SOURCES[name])


def preset_class(name: str) -> Any:
    return pkgutil.resolve_name(PRESETS.get(name, _GENERAL))


def parameters(name: str) -> dict[str, inspect.Parameter]:
    """List what a study can set: the source's parameters, then its preset's, then those of every model."""
    found = dict(inspect.signature(source_class(name)).parameters)
    del found["wanted"]
    for cls in preset_class(name).__mro__:
        if "__init__" in vars(cls) and cls is not object:
            own = inspect.signature(cls).parameters.values()
            found |= {each.name: each for each in own if each.kind is not each.VAR_KEYWORD}
    return found


def built_in(
    name: str,
    arguments: Mapping[str, Any],
    metrics: Sequence["MetricEntry"] = (),
    listed: Sequence["MetricEntry"] = (),
) -> "Model":
    """Build a model from a study's `params` and `candidates`. It reports `metrics`, of all those `listed`."""
    known = parameters(name)
    for key in sorted(arguments.keys() - known.keys()):
        raise InputError(unknown("parameter", key, (each for each in known if each != "candidates")))
    of_source = inspect.signature(source_class(name)).parameters
    for_source = {key: value for key, value in arguments.items() if key in of_source}
    for_preset = {key: value for key, value in arguments.items() if key not in of_source}
    preset = preset_class(name)(**for_preset)
    return preset.assemble(functools.partial(source_class(name), **for_source), metrics, listed)
