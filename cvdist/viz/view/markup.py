"""HTML from the templates beside the code. Whatever is put into them is escaped."""

from importlib import resources
from typing import Any

import jinja2

from cvdist import words

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("cvdist.viz", "."), autoescape=True, undefined=jinja2.StrictUndefined
)
_ENVIRONMENT.globals["words"] = words


def text(path: str) -> str:
    """A script or style sheet, by its path in `viz`."""
    return (resources.files("cvdist.viz") / path).read_text("utf-8")


def part(name: str, *arguments: Any, template: str = "view/parts.html") -> str:
    """One of a template's macros."""
    return str(getattr(_ENVIRONMENT.get_template(template).module, name)(*arguments))


def page(name: str, /, **values: Any) -> str:
    return _ENVIRONMENT.get_template(name).render(**values)
