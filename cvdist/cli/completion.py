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
    """A store is taken as text, since it may be an address. Only a Path gets file names completed."""
    twin = functools.wraps(command)(lambda: None)
    twin.__annotations__ = dict(command.__annotations__)
    for name in (key for key in _PATHS if twin.__annotations__.get(key, bool) is not bool):
        twin.__annotations__[name] = Annotated[
            Path, "", *getattr(twin.__annotations__[name], "__metadata__", ())
        ]
    return twin
