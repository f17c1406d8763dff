"""The study file's JSON Schema, for editors. `python -m cvdist.study.editors` rewrites the shipped copy.

Pydantic's own would describe the values after they are read, where a lone value has become a list. This one
describes what people write. Names are suggested and not enforced, since they have many spellings.
"""

import json
from typing import Any

from pydantic import BaseModel, TypeAdapter

from cvdist.models.manual import manual
from cvdist.models.registry import BUILT_IN
from cvdist.paths import SCHEMA
from cvdist.schemes.intervals import INTERVALS
from cvdist.schemes.registry import SCHEMES
from cvdist.simulation.recipe import COMPILED, SCIKIT_LEARN
from cvdist.study.kinds import MAX_N, MAX_REPLICATIONS
from cvdist.study.schema import Experiment, StudyFile, Until

Schema = dict[str, Any]

_MEANINGS = {
    "seed": "Fixes every random draw.",
    "replications": "Simulated data sets for each cell. With `until`, the most.",
    "keep": '"summary" stores only sums: the statistics are the same, but single replications are not kept.',
    "block_size": "Replications in one task. It changes no value.",
    "until": "Stop each n and swept point at a precision.",
    "experiments": "Each is a model on a grid, under a name of your choice.",
    "model": 'A built-in model, "file.py:Name" or "package.module:Name".',
    "n": "Rows in a data set.",
    "gamma": 'The share of rows to test on: 0.2, "1/5" or "20%". "loo" is 1/n, and "all" is every i/n.',
    "schemes": "How the rows are split: names, or tables with options.",
    "permutations": "Random splits in the permutation scheme.",
    "shuffle": "Put the rows in random order before splitting.",
    "gap": "Rows dropped from the design set on each side of the test set, for time series.",
    "candidates": "What cross-validation selects among, simplest first.",
    "params": "Fixed parameters of the model.",
    "sweep": "Parameters with a list of values each, or a table of labelled values. Each is a dimension.",
    "inner": "The scheme that selects a candidate within each design set, for nested cross-validation.",
    "level": "The share of intervals that should cover.",
    "timeout": "Seconds after which a replication counts as failed.",
    "engine": "What fits scikit-learn's estimators. By default, compiled code where there is some.",
    "statistic": "The statistic whose standard error is judged.",
    "se": "The standard error to reach.",
    "relative_se": "The standard error to reach, as a share of the value.",
    "optimum": "Stop once this statistic's best ratio is settled on every curve.",
    "scheme": "The scheme's name.",
    "label": "Its coordinate in the results. By default, its name with its options.",
    "interval": "Give each replication a confidence interval of this kind.",
    "stratify": "Keep each class's share in the test sets. A numeric target is stratified by quartile.",
    "group": "Split whole groups, which the model gives.",
    "repeats": "Run K-fold on this many random orders of the rows.",
    "pool": "Score each repeat's predictions together, and not split by split.",
    "window": "The most rows in a design set.",
    "resamples": "How many bootstrap resamples.",
    "splitter": 'One of scikit-learn\'s, such as "KFold(5)", or "file.py:Name".',
}


def study_schema() -> Schema:
    """In draft 7, which all editors know."""
    ratio = {"anyOf": [_between(0, 1), _suggested(["loo", "all"])]}
    entry, until = ({"$ref": f"#/definitions/{name}"} for name in ("entry", "until"))
    shapes = {
        "seed": _whole(0),
        "replications": _whole(1, MAX_REPLICATIONS),
        "keep": _suggested(["replications", "summary"]),
        "block_size": _whole(1),
        "until": {"allOf": [until]},
        "experiments": {"type": "object", "additionalProperties": {"$ref": "#/definitions/experiment"}},
        "model": _suggested(BUILT_IN),
        "n": _some(_whole(2, MAX_N)),
        "gamma": _some(ratio),
        "schemes": _some(entry),
        "permutations": _whole(1),
        "gap": _whole(0),
        "candidates": {},
        "params": {"type": "object"},
        "sweep": {"type": "object"},
        "inner": {"allOf": [entry]},
        "level": _between(0, 1),
        "engine": _suggested([COMPILED, SCIKIT_LEARN]),
        **{key: {"type": "number", "exclusiveMinimum": 0} for key in ("se", "relative_se", "timeout")},
    }
    experiment = _of_fields(Experiment, shapes) | {"required": ["model", "n"]}
    definitions = {
        "experiment": experiment | {"allOf": [_parameters(name) for name in BUILT_IN]},
        "entry": {"anyOf": [_suggested(SCHEMES), _table(_options() | {"gamma": shapes["gamma"]})]},
        "until": _of_fields(Until, shapes),
    }
    about = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A cvdist study"}
    return about | _of_fields(StudyFile, shapes) | {"required": ["experiments"], "definitions": definitions}


def schema_text() -> str:
    return json.dumps(study_schema(), indent=1) + "\n"


def _table(shapes: dict[str, Schema]) -> Schema:
    described = {key: {"description": _MEANINGS[key]} | shape for key, shape in shapes.items()}
    return {"type": "object", "properties": described, "additionalProperties": False}


def _of_fields(table: type[BaseModel], shapes: dict[str, Schema]) -> Schema:
    return _table(
        {
            key: (shapes[key] if key in shapes else TypeAdapter(field.rebuild_annotation()).json_schema())
            | ({} if field.is_required() or field.default in (None, {}) else {"default": field.default})
            for key, field in table.model_fields.items()
        }
    )


def _options() -> dict[str, Schema]:
    options = {k: TypeAdapter(kind).json_schema() for s in SCHEMES.values() for k, kind in s.options.items()}
    return {
        "scheme": _suggested(SCHEMES),
        "label": {"type": "string"},
        "interval": _suggested(INTERVALS),
    } | options


def _parameters(model: str) -> Schema:
    known = {each.name: {"description": each.meaning} for each in manual(model).parameters}
    fixed = {key: shape for key, shape in known.items() if key != "candidates"}
    return {
        "if": {"properties": {"model": {"const": model}}, "required": ["model"]},
        "then": {
            "properties": {
                key: {"properties": own, "additionalProperties": False}
                for key, own in (("params", fixed), ("sweep", known))
            }
        },
    }


def _whole(low: int, high: int | None = None) -> Schema:
    return {"type": "integer", "minimum": low} | ({"maximum": high} if high else {})


def _between(low: float, high: float) -> Schema:
    return {"type": "number", "exclusiveMinimum": low, "exclusiveMaximum": high}


def _suggested(names: Any) -> Schema:
    return {"anyOf": [{"enum": list(names)}, {"type": "string"}]}


def _some(shape: Schema) -> Schema:
    return {"anyOf": [shape, {"type": "array", "items": shape, "minItems": 1}]}


if __name__ == "__main__":
    SCHEMA.write_text(schema_text(), "utf-8")
