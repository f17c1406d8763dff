"""The two ways in which cvdist fails on purpose, and phrases that its messages share."""

import difflib
import re
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input: the message names the cause and the remedy. The command line exits with 2."""


class RunError(RuntimeError):
    """Work is unfinished or damaged; what was finished is kept. The command line exits with 1."""


def unknown(kind: str, word: object, known: Iterable[str]) -> str:
    """Write the message for a misspelt name, with the nearest known one."""
    names = list(known)
    if not names:
        return f"unknown {kind} {word!r}. There are none to choose from."
    by_lower = {name.lower(): name for name in names}
    close = difflib.get_close_matches(str(word).lower(), by_lower, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower[close[0]]!r}?" if close else ""
    listed = ", ".join(names[:40]) + (", …" if len(names) > 40 else "")
    return f"unknown {kind} {word!r}.{hint} Choose from: {listed}."


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    """Write a time in seconds, minutes or hours."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    if seconds < 7200:
        return f"{seconds / 60:.1f} min"
    return f"{seconds / 3600:,.1f} h"


def printable(text: object, lines: bool = False) -> str:
    """Escape the characters that would control a terminal. `lines` keeps newlines and tabs."""
    control = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]" if lines else r"[\x00-\x1f\x7f-\x9f]"
    return re.sub(control, lambda found: repr(found[0])[1:-1], str(text))
