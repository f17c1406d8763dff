"""The study file's JSON Schema, for editors. `python -m cvdist.study.editors` rewrites the shipped copy.

Pydantic derives it from the keys in `schema.py`. This file adds each built-in model's parameters.
"""

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from cvdist.models.manual import manual
from cvdist.paths import SCHEMA
from cvdist.sources.registry import SOURCES
from cvdist.study.schema import StudyFile


class _ForToml(GenerateJsonSchema):
    """TOML has no null, and its keys need no titles."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def study_schema() -> JsonSchemaValue:
    """Describe what people may write, in draft 7, which all editors know."""
    schema = StudyFile.model_json_schema(ref_template="#/definitions/{model}", schema_generator=_ForToml)
    schema["definitions"] = schema.pop("$defs")
    experiment = schema["definitions"]["Experiment"]
    experiment["required"].remove("replications")  # the study may give them
    experiment["allOf"] = [_parameters(name) for name in SOURCES]
    return {"$schema": "http://json-schema.org/draft-07/schema#"} | schema | {"title": "A cvdist study"}


def schema_text() -> str:
    return json.dumps(study_schema(), indent=1) + "\n"


def _parameters(model: str) -> JsonSchemaValue:
    """Describe the keys of `params` and `sweep` in an experiment on this model."""
    swept = {each.name: {"description": each.meaning} for each in manual(model).parameters}
    fixed = {key: shape for key, shape in swept.items() if key != "candidates"}
    return {
        "if": {"properties": {"model": {"const": model}}, "required": ["model"]},
        "then": {
            "properties": {
                "params": {"properties": fixed, "additionalProperties": False},
                "sweep": {"properties": swept, "additionalProperties": False},
            }
        },
    }


if __name__ == "__main__":
    SCHEMA.write_text(schema_text(), "utf-8")
