"""Which exceptions fail one replication, and which stop the block."""

import sys
import traceback

from cvdist.errors import InputError

FATAL = (InputError, ImportError)  # these say nothing about one replication
FAILURES = (Exception, SystemExit)

NON_FINITE = "A loss or a risk was not finite.\n"
_OUT_OF_MEMORY = (
    "The replication ran out of memory. Use fewer workers, or ask for more, and run with --retry-failed.\n"
)

Tracebacks = dict[tuple[int, int], str]  # by the splitting's position and the replication


def failure_text() -> str:
    """Describe the exception that is being handled."""
    text = traceback.format_exc()
    return f"{text.rstrip()}. {_OUT_OF_MEMORY}" if isinstance(sys.exception(), MemoryError) else text
