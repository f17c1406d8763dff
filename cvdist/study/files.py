"""Reading a TOML file that a person typed, and saying what is wrong with it."""

import codecs
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from cvdist.errors import InputError

MAX_FILE_BYTES = 1_000_000

Schema = TypeVar("Schema", bound=BaseModel)

_QUOTES = 'Look for a missing bracket or quote: text, even "1/3", goes in straight quotes.'
_HINTS = {
    r"(?m)^```": "Delete the lines of ``` that came with it from a page or a chat.",
    r"\u00a0": "It holds a no-break space, as text copied from a web page can. Retype the spaces.",
    r'"[^"\n]*\\[^"\\]': "Write a path with / between its folders, or in single quotes.",
}


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file in UTF-8 or UTF-16, with any line ends."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a TOML file.") from None
    if len(raw) > MAX_FILE_BYTES:
        raise InputError(f"{path} is past the limit of 1 MB. Is it the right file?")
    try:
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # PowerShell's `>` writes these
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text. Save the file as UTF-8.") from None
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, text)), _QUOTES)
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None


def validate(schema: type[Schema], table: dict[str, Any], source: object) -> Schema:
    """Check a table's keys and values. The message of the first fault names its file and its place."""
    try:
        return schema.model_validate(table)
    except ValidationError as error:
        keys = [part for part in error.errors()[0]["loc"] if isinstance(part, str) and part != "[key]"]
        place = f"{source}: {'.'.join(keys)}" if keys else source
        raise InputError(f"{place}: {problem_in(error)}") from None


def problem_in(error: ValidationError) -> str:
    """Put the first fault that pydantic found into a sentence."""
    first = error.errors()[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    if first["type"] == "missing" and first["loc"][-1:] == ("replications",):
        return "this key is required. Add a line such as replications = 1000, or give --replications."
    if first["type"] == "missing":
        return "this key is required. Add it."
    return f"{first['msg']}; found {first['input']!r}."
