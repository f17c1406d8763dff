"""Asking Slurm about jobs. It is here because submitted jobs hold a store's lease while they are queued."""

import os
import subprocess
from typing import NamedTuple


class Queued(NamedTuple):
    id: str
    state: str  # in the scheduler's own word, such as PENDING
    reason: str = ""  # why it waits


def squeue(name: str) -> list[Queued]:
    """The jobs of that name that wait or run. Raises OSError where Slurm does not answer."""
    listed = ask(["squeue", "--noheader", "--all", "--array", f"--name={name}", "--format=%i|%T|%r"])
    jobs = (Queued(*line.strip().split("|", 2)) for line in listed.splitlines() if line.count("|") >= 2)
    return [job._replace(reason=job.reason.removesuffix("None")) for job in jobs if job.state != "COMPLETING"]


def ask(command: list[str], script: str = "", folder: os.PathLike[str] | None = None) -> str:
    """A scheduler's answer to a command. Its refusal is raised as an OSError, in its own words."""
    # A person's defaults for these two commands would hide jobs from them.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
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
    if done.returncode:
        words = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise OSError(words or f"{command[0]} exited with status {done.returncode}")
    return done.stdout.decode(errors="replace")
