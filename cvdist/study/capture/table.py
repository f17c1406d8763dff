"""The classes, estimators and tables in a study given as a dict, turned into what a study file could name."""

import functools
import json
import os
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from cvdist.errors import InputError
from cvdist.simulation.recipe import METRIC, PYTHON
from cvdist.study.capture.objects import Codes, Objects, code_for, module_of


def plain_table(study: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Codes]]:
    """Return the study with references in place of objects, and each experiment's code for them."""
    table = dict(study)
    codes = {}
    experiments = table.get("experiments")
    if isinstance(experiments, Mapping):
        table["experiments"] = {}
        for name, keys in experiments.items():
            try:
                objects = Objects()
                table["experiments"][name] = _experiment(keys, objects) if isinstance(keys, Mapping) else keys
                codes[str(name)] = objects.codes()
            except InputError as error:
                raise InputError(f"study: experiments.{name}: {error}") from error.__cause__
    return _as_json(table, None), codes


def _experiment(given: Mapping[str, object], objects: Objects) -> dict[str, object]:
    keys = dict(given)
    model = keys.get("model")
    if callable(model):
        keys["model"] = objects.of_model(model)
    elif hasattr(model, "sample") or hasattr(model, "get_params"):
        raise InputError(
            f"model is an instance of {type(model).__name__}. Give a model's class, with its arguments as "
            "params. Estimators go in candidates."
        )
    elif isinstance(model, str) and ":" not in model:
        if "candidates" in keys:
            keys["candidates"] = _as_text(keys["candidates"])
        sweep = keys.get("sweep")
        if isinstance(sweep, Mapping) and "candidates" in sweep:
            keys["sweep"] = {**sweep, "candidates": _as_text(sweep["candidates"])}
    for key in ("schemes", "inner"):
        if key in keys:
            keys[key] = _with_splitters(keys[key], objects)
    if "metrics" in keys:
        keys["metrics"] = _with_functions(keys["metrics"], objects)
    for key in ("candidates", "params", "sweep"):
        if key in keys:
            keys[key] = _as_json(keys[key], objects)
    return keys


def _as_text(value: object) -> object:
    """Write estimators as a study file has them, so that a notebook and a file can share a store."""
    if isinstance(value, list | tuple):
        return [_as_text(each) for each in value]
    if isinstance(value, Mapping):
        return {key: each if key == "grid" else _as_text(each) for key, each in value.items()}
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return value
    from sklearn.base import clone

    unfitted = clone(value)
    return _spelt(unfitted) or unfitted


def _spelt(value: object) -> str | None:
    """Write an object as text, if that text builds the very same object anywhere."""
    from cvdist.learners.expressions import build, describe

    try:
        text = describe(value)
        is_installed = "__main__" not in text and len(code_for(value).sources) == 1
        return text if is_installed and module_of(build(text)).text == module_of(value).text else None
    except InputError:
        return None


def _with_splitters(entry: object, objects: Objects) -> object:
    """Put text in place of each splitter among the schemes."""
    if isinstance(entry, list | tuple):
        return [_with_splitters(each, objects) for each in entry]
    if isinstance(entry, Mapping):
        return {key: _splitter(each, objects) if key == "splitter" else each for key, each in entry.items()}
    return {"splitter": _splitter(entry, objects)} if _is_splitter(entry) else entry


def _with_functions(entry: object, objects: Objects) -> object:
    """Put a reference in place of each function among the metrics."""
    if isinstance(entry, list | tuple):
        return [_with_functions(each, objects) for each in entry]
    if isinstance(entry, Mapping):
        return {key: _with_functions(each, objects) if key == METRIC else each for key, each in entry.items()}
    return objects.of(entry) if callable(entry) else entry


def _is_splitter(value: object) -> bool:
    return hasattr(value, "split") and not isinstance(value, str)


def _splitter(value: object, objects: Objects) -> object:
    if not _is_splitter(value):
        return value
    if isinstance(value, type):
        return objects.of(value)
    text = _spelt(value)
    return " ".join(text.split()) if text else objects.of(value)


def _as_json(value: object, objects: Objects | None) -> Any:
    return json.loads(json.dumps(value, default=functools.partial(_plain, objects=objects)))


def _plain(value: object, objects: Objects | None) -> object:
    """Convert what Python users write for a list, a number or a path. Anything else becomes a reference."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    if isinstance(value, Fraction | os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if objects is None:
        raise InputError(
            f"study: {value!r} is not a number, text, a list or a dict. Only model, candidates, params, "
            "sweep, metrics and a splitter take other objects."
        )
    return {PYTHON: objects.of(value)}
