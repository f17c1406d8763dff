from typing import Literal


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that makes the shell complete commands and options.

    In ~/.bashrc, write: eval "$(cvdist completion bash)"

    Parameters
    ----------
    shell
        The shell.
    """
    from cvdist.cli import build_app

    print(build_app().generate_completion(shell=shell))
