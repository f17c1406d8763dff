"""The sources by the name that a study gives as its `model`. Each is imported only when a study uses it."""

SOURCES = {
    "location": "cvdist.sources.location:Location",
    "ar": "cvdist.sources.ar:Autoregressive",
    "henon": "cvdist.sources.henon:Henon",
    "linear": "cvdist.sources.linear:Linear",
    "logistic": "cvdist.sources.logistic:Logistic",
    "normal_classes": "cvdist.sources.normal_classes:NormalClasses",
    "friedman": "cvdist.sources.friedman:Friedman",
    "table": "cvdist.sources.table:Table",
    "population": "cvdist.sources.population.source:Population",
}
