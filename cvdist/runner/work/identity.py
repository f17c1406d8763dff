"""A model as a store has it, or as a study asks for it, in a form in which the two can be compared."""

import difflib
import functools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from cvdist.runner.trial import Trial
from cvdist.runner.work.compatibility import change
from cvdist.runner.work.request import Request
from cvdist.simulation.recipe import Recipe
from cvdist.simulation.usercode import essence
from cvdist.store.manifest import library_versions
from cvdist.store.records import Layout, Program
from cvdist.study.values import canonical, exact

_MOST_POINTS = 64  # at which a model is built, to learn which loss and candidates it picks
_COMPUTE_NOTHING = ("zarr", "distributed")


@dataclass(frozen=True)
class Identity:
    model: str
    given: dict[str, Any]  # the parameters that are written out and not swept, with `candidates`
    defaults: dict[str, Any]
    files: dict[str, str]  # their digests
    sources: dict[str, Program]
    source_hash: str | None

    @classmethod
    def asked(cls, recipe: Recipe, defaults: dict[str, Any]) -> Self:
        sources = {text: Program(name=code.name, files=code.files) for text, code in recipe.codes.items()}
        given, digest = _given(recipe.params, recipe.candidates), recipe.code and recipe.code.digest
        return cls(recipe.model, given, defaults, recipe.digests, sources, digest or None)

    @classmethod
    def stored(cls, layout: Layout) -> Self:
        settings, defaults = layout.settings, layout.facts.defaults or {}
        given = _given(settings.params, settings.candidates)
        return cls(settings.model, given, defaults, layout.file_hashes, layout.sources, layout.source_hash)

    @functools.cached_property
    def contents(self) -> dict[str, str]:
        """What each path or reference stands for: a file may be moved or renamed."""
        return self.files | {text: essence(p.name, p.files.values()) for text, p in self.sources.items()}

    def has_source_of(self, other: Self) -> bool:
        if self.source_hash == other.source_hash:
            return True
        return self.contents.get(self.model, "") == other.contents.get(other.model)

    def by_content(self, value: Any, later: "Identity | None" = None) -> Any:
        """With `later`, code stands for what it has since been edited into."""
        if isinstance(value, list):
            return [self.by_content(each, later) for each in value]
        if isinstance(value, dict):
            return {key: self.by_content(each, later) for key, each in value.items()}
        if not isinstance(value, str):
            return value
        return (later if later and value in later.sources else self).contents.get(value, value)

    def code_edits_since(self, old: Self) -> list[str]:
        found = [] if self.has_source_of(old) else [f"the source of the model {self.model} has changed"]
        return found + [
            f"the content of {text} has changed" for text in self._rewritten(old) if text in self.sources
        ]

    def edits_since(self, old: Self) -> list[str]:
        """Comments, docstrings, layout and a default written out are none."""
        found = self.code_edits_since(old)
        found += [f"the content of {text} has changed" for text in self._rewritten(old) if text in self.files]
        before = self.defaults | old.defaults | old.given
        for key in sorted(self.given.keys() | old.given.keys()):
            was, now = before.get(key), (self.defaults | self.given).get(key)
            if canonical(old.by_content(was)) != canonical(self.by_content(now)):
                found += change(key if key == "candidates" else f"params.{key}", was, now)
        return found

    def diff_since(self, old: Self) -> str:
        pairs = [(text, text) for text in self._rewritten(old) if text in self.sources]
        if not self.has_source_of(old) and old.model in old.sources:
            pairs.insert(0, (old.model, self.model))
        return "".join(f"{line}\n" for a, b in pairs for line in _diff(old.sources[a], self.sources[b]))

    def _rewritten(self, old: Self) -> list[str]:
        now = {text: content for text, content in self.contents.items() if text != self.model}
        return [text for text, content in now.items() if old.contents.get(text, content) != content]


def _given(params: dict[str, Any], candidates: list[Any] | None) -> dict[str, Any]:
    return params if candidates is None else params | {"candidates": candidates}


def _diff(old: Program, new: Program) -> Iterator[str]:
    before = dict(old.files)
    before[next(iter(new.files))] = before.pop(next(iter(before), ""), "")  # it may have been renamed
    for path in new.files | before:
        a, b = (files.get(path, "").splitlines() for files in (before, new.files))
        yield from difflib.unified_diff(a, b, f"{path} (the store's)", f"{path} (now)", n=2, lineterm="")


def can_build(recipe: Recipe, old: Layout, value: Any) -> bool:
    """Whether the study has every file and object that a stored value names."""
    lacking = {*old.file_hashes, *old.sources} - {*recipe.files, *recipe.parts}
    return not any(exact(text) in exact(value) for text in lacking)


def defaults_of(request: Request, trial: Trial) -> dict[str, Any]:
    points = list({at[1:]: wanted.case.point for at, wanted in request.series.items()}.values())
    return trial.must(request.recipe.defaults, points if len(points) <= _MOST_POINTS else [])


def versions_of(recipe: Recipe) -> dict[str, str]:
    """cvdist's libraries, and those that the user's code or estimators name."""
    names = {name for code in recipe.codes.values() for name in code.imports}
    names |= set(re.findall(r"\b([A-Za-z]\w*)\.[\w.]+\(", exact([recipe.candidates, recipe.named])))
    return library_versions(names - sys.stdlib_module_names)


def upgrades(then: dict[str, str], now: dict[str, str]) -> dict[str, str]:
    """A phrase for each library that might now give other numbers."""

    def release(name: str, version: str) -> str:
        return version.rpartition(".")[0] if name == "python" else version

    return {
        name: f"{name} was {version} and is now {now[name]}"
        for name, version in then.items()
        if name not in _COMPUTE_NOTHING and release(name, now.get(name, version)) != release(name, version)
    }
