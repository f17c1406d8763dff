"""The command line: a file a command, each of which only parses and prints.

A command imports what it calls when it runs, so that `cvdist --help` loads no heavy library.
"""

import gc
import importlib
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from cvdist.errors import InputError, RunError, printable
from cvdist.version import __version__

COMMANDS = [
    "paper",
    "init",
    "models",
    "plan",
    "run",
    "submit",
    "status",
    "cancel",
    "show",
    "summary",
    "export",
    "explore",
    "report",
    "verify",
    "replay",
    "check",
    "advise",
    "completion",
]


def build_app(adapt: Callable[[Any], Any] = lambda command: command) -> App:
    app = App(
        name="cvdist",
        help="How should the data be split? Monte Carlo studies of cross-validation.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, name in enumerate(COMMANDS):
        app.command(adapt(getattr(importlib.import_module(f"cvdist.cli.{name}"), name)), sort_key=order)
    return app


class _Warnings(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record), lines=True)


def main() -> None:
    """Exit with 0 when done, 1 for unfinished work or damage, and 2 for bad input."""
    gc.set_threshold(50_000)  # by default, collections take a fifth of the time of the imports
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):  # redirected on Windows, they could not encode γ or a label
        stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")  # type: ignore[union-attr]
    sys.exit(exit_status(sys.argv[1:]))


def exit_status(arguments: list[str]) -> int:
    handler, logger = logging.StreamHandler(), logging.getLogger("cvdist")
    handler.setFormatter(_Warnings("warning: %(message)s"))
    logger.addHandler(handler)
    try:
        status = build_app()(arguments, exit_on_error=False, print_error=False) or 0
        sys.stdout.flush()
        return status
    except (CycloptsError, InputError) as error:
        return _fail(f"error: {error}", 2)
    except RunError as error:
        return _fail(f"error: {error}", 1)
    except KeyboardInterrupt:
        return _fail("Stopped. A store keeps its finished blocks: run the same command again to go on.", 1)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        return _fail(f"error: {error}", 1)
    finally:
        logger.removeHandler(handler)


def _fail(message: str, status: int) -> int:
    print(printable(message, lines=True), file=sys.stderr)
    return status
