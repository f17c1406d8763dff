"""HTML from the files in `templates`. Whatever is put into them is escaped."""

from importlib import resources
from typing import Any

import jinja2

from cvdist.viz import words

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("cvdist.viz.view"), autoescape=True, undefined=jinja2.StrictUndefined
)
_ENVIRONMENT.globals["words"] = words

STYLE = (resources.files("cvdist.viz.view") / "templates/style.css").read_text("utf-8")


def part(name: str, *arguments: Any) -> str:
    """One of the macros in parts.html."""
    return str(getattr(_ENVIRONMENT.get_template("parts.html").module, name)(*arguments))


def page(name: str, /, **values: Any) -> str:
    return _ENVIRONMENT.get_template(name).render(**values)
