"""The built-in models by name. Each is imported only when a study uses it."""

import pkgutil

BUILT_IN = {
    "location": "cvdist.models.location:Location",
    "ar": "cvdist.models.ar:Autoregressive",
    "henon": "cvdist.models.henon.model:Henon",
    "linear": "cvdist.models.linear:Linear",
    "table": "cvdist.models.table:Table",
    "population": "cvdist.models.population.model:Population",
}


def built_in(name: str) -> type:
    return pkgutil.resolve_name(BUILT_IN[name])
