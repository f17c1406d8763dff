import functools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

_PATHS = ("store", "output", "reuse", "model")


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that makes the shell complete commands and options.

    In ~/.bashrc, write: eval "$(cvdist completion bash)"

    Parameters
    ----------
    shell
        The shell.
    """
    from cvdist.cli import build_app

    print(build_app(_with_paths).generate_completion(shell=shell))


def _with_paths(command: Callable[..., Any]) -> Callable[..., Any]:
    """Return a command's twin that takes stores as Paths, since only a Path has file names completed."""
    twin = functools.wraps(command)(lambda: None)
    types = dict(command.__annotations__)
    for name in _PATHS:
        if name in types and types[name] is not bool:
            metadata = getattr(types[name], "__metadata__", ())
            types[name] = Annotated[Path, "", *metadata]  # Annotated needs one item, hence the ""
    twin.__annotations__ = types
    return twin
