"""Starts a model's child process by forking a server that has done the imports, which saves seconds.

The child is still a new process, which may crash or hang. A command in its own process starts a real one.
"""

import multiprocessing
import os
import subprocess
import sys
import types
from multiprocessing.connection import Connection

_CONTEXT = multiprocessing.get_context("forkserver")


class ForkedPython:
    """What `Child` uses of `subprocess.Popen`, for the command `python -c PROGRAM`."""

    def __init__(self, command, stdin, stdout, stderr, env):
        child_stdin, our_stdin = os.pipe()
        our_stdout, child_stdout = os.pipe()
        # As connections, since multiprocessing knows how to send those.
        streams = [Connection(each) for each in (child_stdin, child_stdout, os.dup(stderr.fileno()))]
        self.process = _CONTEXT.Process(target=_run, args=(command[-1], streams, dict(env)), daemon=True)
        self.process.start()
        for stream in streams:
            stream.close()
        self.pid = self.process.pid
        self.stdin = os.fdopen(our_stdin, "wb")
        self.stdout = os.fdopen(our_stdout, "rb")

    def poll(self):
        return self.process.exitcode

    def wait(self):
        self.process.join()
        return self.process.exitcode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()
        self.stdout.close()
        self.stdin.close()


def _run(program, streams, environment):
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    os.environ.clear()
    os.environ.update(environment)
    multiprocessing.current_process().daemon = False  # a model may start processes of its own
    sys.modules["numpy.random"].seed()  # or every child would draw the server's numbers
    exec(program, {})


def install():
    from cvdist.runner import child

    _CONTEXT.set_forkserver_preload([__name__, "tests.forking_imports"])
    child.subprocess = types.SimpleNamespace(**vars(subprocess) | {"Popen": ForkedPython})
