"""Calling a scheduler's commands."""

import os
import re
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from cvdist.errors import printable

# Prefixes of the personal settings that would hide jobs from a command, change its answer, make it wait for
# the job's end, or have it ignore the script's directives.
_UNWANTED_SETTINGS = (
    "SQUEUE_",
    "SCANCEL_",
    "LSB_BJOBS_",
    "BSUB_QUIET",
    "BSUB_STDERR",
    "BSUB_BLOCK",
    "PBS_DPREFIX",
)


def ask(
    command: list[str],
    *,
    script: str = "",
    folder: Path | None = None,
    harmless: str | None = None,
    unset: Collection[str] = (),
) -> str:
    """Run a scheduler's command, without the environment variables `unset`, and return its output.

    A refusal raises OSError in the scheduler's words, unless each of its lines matches `harmless`.
    """
    environment = {
        name: value
        for name, value in os.environ.items()
        if name not in unset and not name.startswith(_UNWANTED_SETTINGS)
    }
    try:
        done = subprocess.run(
            command,
            input=os.fsencode(script),
            capture_output=True,
            cwd=folder,
            env=environment,
            timeout=120,
            start_new_session=True,  # so that a second Ctrl-C does not reach a command that cancels
        )
    except subprocess.TimeoutExpired:
        raise OSError(f"{command[0]} gave no answer in two minutes") from None
    words = (done.stderr or done.stdout).decode(errors="replace").strip()
    is_harmless = harmless and all(re.search(harmless, line, re.I) for line in words.split("\n"))
    if done.returncode and not is_harmless:
        raise OSError(printable(words, lines=True) or f"{command[0]} exited with status {done.returncode}")
    return done.stdout.decode(errors="replace")


def ask_for_each(command: list[str], ids: Iterable[str], harmless: str) -> None:
    """Run a command on each job in turn, and raise any refusals only after the last."""
    refusals = []
    for job in ids:
        try:
            ask([*command, job], harmless=harmless)
        except OSError as error:
            refusals.append(str(error))
    if refusals:
        raise OSError("; ".join(refusals[:5]))
