"""Running a command: parsing, exit statuses, and the standard streams."""

import gc
import importlib
import io
import logging
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

from cyclopts import App, CycloptsError, Parameter

from cvdist.errors import InputError, RunError, printable
from cvdist.version import __version__

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Command = Callable[..., int | None]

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
    "plot",
    "verify",
    "replay",
    "check",
    "advise",
    "size",
    "completion",
]


def build_app(adapt: Callable[[Command], Command] = lambda command: command) -> App:
    app = App(
        name="cvdist",
        help="How should the data be split? Monte Carlo studies of cross-validation.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, name in enumerate(COMMANDS):
        module = importlib.import_module(f"cvdist.cli.{name}")
        app.command(adapt(getattr(module, name)), sort_key=order)
    return app


class _Warnings(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        start = "warning: " if record.levelno >= logging.WARNING else ""
        return start + printable(super().format(record), lines=True)


def main() -> None:
    """Exit with 0 when done, 1 for unfinished work or damage, and 2 for bad input."""
    gc.set_threshold(50_000)  # by default, collections take a fifth of the time of the imports
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout = _prepared(sys.stdout)
    sys.stderr = _prepared(sys.stderr)
    sys.exit(exit_status(sys.argv[1:]))


def exit_status(arguments: list[str]) -> int:
    """Run a command, and turn its result or its error into an exit status."""
    logger = logging.getLogger("cvdist")
    handler = logging.StreamHandler()
    handler.setFormatter(_Warnings())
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
    except OSError as error:
        return _fail(f"error: {error}", 1)
    finally:
        logger.removeHandler(handler)


class _Pipe(io.FileIO):
    """Drops output once its reader has gone, as after `| head`, so that a command keeps its own status."""

    def write(self, content: "ReadableBuffer", /) -> int:
        try:
            return super().write(content)
        except BrokenPipeError:
            return memoryview(content).nbytes


def _prepared(stream: TextIO) -> TextIO:
    """Make a standard stream that fails neither on a character, such as γ, nor on a closed pipe."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():
        stream.reconfigure(errors="replace")
        return stream
    stream.flush()
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    is_prompt = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(pipe, encoding="utf-8", errors="replace", line_buffering=is_prompt)


def _fail(message: str, status: int) -> int:
    print(printable(message, lines=True), file=sys.stderr)
    return status
