import json
import shutil
import textwrap

from cvdist.errors import InputError, unknown
from cvdist.sources.registry import SOURCES


def models(name: str | None = None, /) -> None:
    """List the built-in models, or one model's parameters with their defaults and meanings.

    Parameters
    ----------
    name
        The model, such as linear.
    """
    from cvdist.models.manual import manual

    if name is None:
        width = max(map(len, SOURCES)) + 2
        for key in SOURCES:
            print(_wrapped(key.ljust(width) + manual(key).summary, " " * width))
        print(
            "\n`cvdist models NAME` gives the parameters. `cvdist init --model` starts a model of your own."
        )
        return
    key = name.strip().lower()
    if key not in SOURCES:
        raise InputError(unknown("model", name, SOURCES))
    found = manual(key)
    for paragraph in filter(None, [f"{key}: {found.summary}", *found.details]):
        print(_wrapped(paragraph), end="\n\n")
    print("Give candidates as a key of the experiment, and the others in its params or sweep.\n")
    for each in found.parameters:
        heading = each.name if each.default is None else f"{each.name} = {json.dumps(each.default)}"
        print(_wrapped(heading, " " * 8))
        print(_wrapped(f"    {each.meaning}", " " * 4))


def _wrapped(text: str, indent: str = "") -> str:
    width = max(min(shutil.get_terminal_size().columns, 110), 60)
    return textwrap.fill(text, width, subsequent_indent=indent, break_on_hyphens=False)
