"""All that decides an experiment's values, as a store has it or as a study asks for it."""

import functools
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from cvdist.learners.engines import COMPILED, SCIKIT_LEARN
from cvdist.runner.work.request import keys_used_by
from cvdist.simulation.recipe import Recipe
from cvdist.simulation.usercode import essence
from cvdist.store.manifest import library_versions
from cvdist.store.outdated import REVISION, Outdated, outdated
from cvdist.store.records import Layout, Manifest, Program, Settings
from cvdist.study.schema import Experiment
from cvdist.study.values import exact

_CALL_IN_A_PACKAGE = re.compile(r"\b([A-Za-z]\w*)\.[\w.]+\(")
_ESTIMATOR = re.compile(r"[A-Za-z]\(")


@dataclass(frozen=True)
class Fingerprint:
    """What decides the values at any n and swept point, beside the seed, which is the whole store's."""

    model: str
    source_hash: str | None  # of a user's model
    sources: dict[str, Program]  # the user's code, by its reference
    files: dict[str, str]  # the digests of the data files, by path
    parameters: dict[str, Any]  # those that are written out and not swept, with `candidates`
    defaults: dict[str, Any]  # of the other parameters, as far as they are known
    design: dict[str, Any]  # how rows are split and what labels mean, by the name that a message gives it
    engine: str
    libraries: dict[str, str]  # their versions
    compiles_estimators: bool = False  # whether compiled code is known to stand in for scikit-learn's
    has_metrics: bool = False  # whether the study lists `metrics`
    revision: int = REVISION
    corrections: list[Outdated] = field(default_factory=list)  # of the rules, since it was computed

    @classmethod
    def of_study(cls, experiment: Experiment, recipe: Recipe, defaults: dict[str, Any]) -> Self:
        inner = experiment.inner_entry.options if experiment.inner_entry else None
        schemes = {entry.label: entry.options for entry in experiment.entries}
        return cls(
            model=recipe.model,
            source_hash=recipe.code.digest if recipe.code else None,
            sources={text: Program(name=code.name, files=code.files) for text, code in recipe.codes.items()},
            files=recipe.digests,
            parameters=_parameters(recipe.params, recipe.candidates),
            defaults=defaults,
            design=_design(experiment, schemes, inner, experiment.swept, experiment.named),
            engine=recipe.engine,
            libraries=_libraries(recipe),
            has_metrics=recipe.has_metrics,
        )

    @classmethod
    def of_store(cls, layout: Layout, manifest: Manifest | None = None) -> Self:
        """Read an experiment's fingerprint. Format 1 has its libraries only in the `manifest`."""
        settings = layout.settings
        compiled = [label for label, engine in layout.engines.items() if engine == COMPILED]
        return cls(
            model=settings.model,
            source_hash=layout.source_hash,
            sources=layout.sources,
            files=layout.file_hashes,
            parameters=_parameters(settings.params, settings.candidates),
            defaults=layout.facts.defaults or {},
            design=_design(settings, layout.schemes, settings.inner, layout.axes.sweep, layout.named),
            engine=COMPILED if settings.engine == COMPILED else SCIKIT_LEARN,
            libraries=layout.facts.versions or (manifest.versions[0] if manifest else {}),
            compiles_estimators=any(map(_ESTIMATOR.search, compiled)),
            has_metrics=layout.has_metrics,
            revision=layout.revision,
            corrections=outdated(layout),
        )

    def matched_with(self, other: Self) -> Self:
        """Leave out what has been found to agree series by series: the design, parameters and data."""
        return replace(self, design={}, parameters=other.parameters, defaults=other.defaults, files={})

    @functools.cached_property
    def contents(self) -> dict[str, str]:
        """What each path or reference stands for. A file may be moved or renamed."""
        code = {text: essence(each.name, each.files.values()) for text, each in self.sources.items()}
        return self.files | code

    def has_model_source_of(self, other: Self) -> bool:
        """Tell whether the two models' code is the same, but for comments, docstrings and layout."""
        if self.source_hash == other.source_hash:
            return True
        return self.contents.get(self.model, "") == other.contents.get(other.model)

    def rewritten_since(self, earlier: Self) -> list[str]:
        """List the paths and references, beside the model's, that now stand for other content."""
        return [
            text
            for text, content in self.contents.items()
            if text != self.model and earlier.contents.get(text, content) != content
        ]

    def by_content(self, value: Any, later: "Fingerprint | None" = None) -> Any:
        """Replace each path and reference in a value by its content.

        With `later`, code stands for what it has since been edited into.
        """
        if isinstance(value, list):
            return [self.by_content(each, later) for each in value]
        if isinstance(value, dict):
            return {key: self.by_content(each, later) for key, each in value.items()}
        if not isinstance(value, str):
            return value
        if later and value in later.sources:
            return later.contents[value]
        return self.contents.get(value, value)


def _parameters(params: dict[str, Any], candidates: list[Any] | None) -> dict[str, Any]:
    return params if candidates is None else params | {"candidates": candidates}


def _design(
    keys: Experiment | Settings,
    schemes: dict[str, dict[str, Any]],
    inner: dict[str, Any] | None,
    swept: Mapping[str, list[Any]],
    named: Mapping[str, dict[str, Any]],
) -> dict[str, Any]:
    """List what one experiment can have only one of. What it does not use is left out, and so is free."""
    used = sorted(keys_used_by([*schemes.values(), inner or {}]))
    design: dict[str, Any] = {"the list of swept parameters": sorted(swept)}
    design |= {key: getattr(keys, key) for key in ("shuffle", "compare", "gap", "keep", *used)}
    design["inner"] = inner
    design |= {f"the scheme {label}": options for label, options in schemes.items()}
    for key, values in swept.items():
        labels = [value for value in values if isinstance(value, str)]
        design |= {f"sweep.{key}.{label}": named.get(key, {}).get(label, label) for label in labels}
    return design


def _libraries(recipe: Recipe) -> dict[str, str]:
    """Find the versions of cvdist's libraries, and of those that the user's code or estimators name."""
    names = {name for code in recipe.codes.values() for name in code.imports}
    names |= set(_CALL_IN_A_PACKAGE.findall(exact([recipe.candidates, recipe.named])))
    return library_versions(names - sys.stdlib_module_names)
