"""The command line: a file a command, each of which only parses and prints.

A command imports what it calls when it runs, so that `cvdist --help` loads no heavy library.
"""

from cvdist.cli.dispatch import COMMANDS, build_app, exit_status, main

__all__ = ["COMMANDS", "build_app", "exit_status", "main"]
