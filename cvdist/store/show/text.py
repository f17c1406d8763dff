"""A study file's text, with what else a store knows as comments."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cvdist.errors import printable
from cvdist.simulation.usercode import GIVEN
from cvdist.store.outdated import outdated
from cvdist.store.records import Layout, Manifest
from cvdist.store.series import series_of
from cvdist.store.show.union import dropped_schemes, follows_one_rule, shows_until
from cvdist.study.values import exact

_WIDTH = 100


def study_text(manifest: Manifest, tables: dict[str, dict[str, Any]]) -> str:
    made = [f"Computed with {', '.join(map(' '.join, each.items()))}." for each in manifest.versions]
    lines = [*map(_comment, made), f"seed = {manifest.seed}"]
    for name, table in tables.items():
        layout = manifest.experiments[name]
        lines += ["", f"[experiments.{_key(name)}]", *map(_comment, _about(name, layout, exact(table)))]
        for key, value in table.items():
            parts = (
                {f"{key}.{_key(k)}": v for k, v in value.items()}
                if key in ("params", "sweep")
                else {key: value}
            )
            lines += [_line(*each) for each in parts.items()]
        lines += map(_comment, _defaults(layout, table))
    return "\n".join(lines) + "\n"


def _about(name: str, layout: Layout, used: str) -> Iterator[str]:
    if len(layout.requests) > 1:
        yield "It was asked for in several steps. This covers them all, and may ask for more than they did."
    dropped = dropped_schemes(layout)
    if dropped:
        yield f"The store also has cells of {'; '.join(dropped)} that were later taken out of the study."
    rule = layout.requests[-1].get("until")
    if rule and not shows_until(layout):
        yield f"It had replications before it was run with until = {_value(rule)}, so this gives the count."
    elif rule and not follows_one_rule(layout):
        yield "It had replications before it was run with this `until`, so a new store may stop sooner than:"
        yield from (f"  {each}: {each.replications:,} replications" for each in series_of(name, layout))
    if layout.source_hash and layout.settings.model not in layout.sources:
        yield "The store is from a release that kept no source, so it lacks that of the model."
    for each in outdated(layout):
        yield f"{each.reason} So this study now gives other values."
    for path, digest in layout.file_hashes.items():
        if exact(path) in used:
            yield f"The store does not keep the data. {path} has the SHA-256 {digest}."
    for reference, program in layout.sources.items():
        if any(f"{GIVEN}(" in text for text in program.files.values()) and next(iter(program.files)) in used:
            yield f"The store does not keep the data that {reference} had in memory: see that file."
    for change in layout.changes:
        yield f"{change.date}: {'; '.join(change.what)}. {change.evidence}"


def _defaults(layout: Layout, table: dict[str, Any]) -> Iterator[str]:
    given = {*table.get("params", ()), *table.get("sweep", ()), *table.keys() & {"candidates"}}
    left = {key: value for key, value in (layout.facts.defaults or {}).items() if key not in given}
    unset = [key for key, value in left.items() if value is None and key != "candidates"]
    if unset:
        yield f"Not set: {', '.join(unset)}."
    for key, value in left.items():
        if value is not None:
            name = key if key == "candidates" else f"params.{key}"
            yield f"By default, {name} = {_value(value)}"
    if "candidates" not in given and left.get("candidates") is None:
        yield f"The model's own candidates: {'; '.join(layout.facts.candidates)}"


def _comment(text: str) -> str:
    return f"# {printable(text)}"


def _line(key: str, value: Any) -> str:
    has_words = isinstance(value, list) and any(isinstance(each, str | list | dict) for each in value)
    line = f"{key} = {_value(value)}"
    if len(line) > _WIDTH and has_words:
        return "\n".join([f"{key} = [", *(f"    {_value(each)}," for each in value), "]"])
    return line


def _value(value: Any) -> str:
    """Write a value as TOML, whose numbers, truth values and strings are JSON's too."""
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(key)} = {_value(each)}' for key, each in value.items())} }}"
    return re.sub(
        r"[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False)
    )


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)
