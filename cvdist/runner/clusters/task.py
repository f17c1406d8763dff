"""What a submitted job runs. An element gets FOLDER ROUND ELEMENT SECONDS_USED; a follow-up, FOLDER ROUND."""

import contextlib
import socket
import sys
import time
from pathlib import Path

import psutil

from cvdist.cube.lease import heartbeat, revoke
from cvdist.cube.ledger import Ledger, unmark
from cvdist.cube.squeue import ask
from cvdist.errors import InputError, RunError
from cvdist.runner.backlog import FAILURES_TO_STOP
from cvdist.runner.clusters.element import Element
from cvdist.runner.clusters.folders import CLEAN_END, JobFolder
from cvdist.runner.clusters.frozen import Frozen, await_release, thaw
from cvdist.runner.fitness import unfitness
from cvdist.runner.running import tidy_all


def main(folder: JobFolder, number: int, element: int | None = None, used: int = 0) -> None:
    if (expected := await_release(folder)) is None:
        print("the submission is over")
        return
    if problem := unfitness(expected):
        raise RunError(f"this job {problem}")
    work = thaw(folder)
    with heartbeat(work.writer):
        if element is None:
            _follow_up(work, number)
        else:
            _compute(work, work.shares(number)[element], used + time.time() - psutil.Process().create_time())


def _compute(work: Frozen, share: list[int], used: float) -> None:
    missing = set(work.missing())  # Slurm may have requeued this job
    blocks = [work.blocks[position] for position in share if position in missing]
    print(f"computing {len(blocks):,} blocks on {work.profile.cores} cores of {socket.gethostname()}")
    Element(
        blocks, work.writer, work.profile.cores, time.monotonic() + work.profile.working_seconds - used
    ).run()
    if not work.missing():  # so nobody need wait for the follow-up to get through the queue
        _finish(work)
        with contextlib.suppress(OSError):
            ask(["scancel", "--state=PENDING", f"--name={work.folder.name}"])


def _follow_up(work: Frozen, number: int) -> None:
    missing, before = work.missing(), sum(map(len, work.shares(number)))
    if 0 < len(missing) < before and number <= work.profile.continuations:
        _settle(work)
        _, (array, _) = work.send(number + 1, missing)
        print(f"{len(missing):,} blocks are missing, and were submitted as job {array}")
        return
    _finish(work)
    if len(missing) == before:
        raise RunError(
            f"round {number} finished none of its {before:,} blocks, so it is not continued. "
            "See its logs for the cause (a block may need more than the walltime), and submit again."
        )
    if missing:
        raise RunError(
            f"{len(missing):,} blocks are missing after {number} rounds, and the profile allows no more "
            "continuations. Submit again to go on."
        )


def _finish(work: Frozen) -> None:
    try:
        _settle(work)
    except RunError:
        if work.writer.staging.exists():  # or else another element, which ended with this one, was quicker
            raise
    finally:
        revoke(work.writer.staging)
        work.folder.close()


def _settle(work: Frozen) -> None:
    tidy_all(work.writer, work.manifest)
    for name in dict.fromkeys(block.series.experiment for block in work.blocks):
        _refuse_failure_everywhere(work, name)


def _refuse_failure_everywhere(work: Frozen, name: str) -> None:
    """A model may pass its trial on the login node, and fail on the others. Its blocks then hold nothing."""
    ledger, readings = Ledger(work.writer.root), []
    for series in work.manifest.experiments[name].series(name):
        readings.append(ledger.read(series))
        if readings[-1].tally.succeeded.any() or not readings[-1].tally.marks:
            return
    if sum(reading.tally.failed.max() for reading in readings) >= FAILURES_TO_STOP:
        for reading in readings:
            for mark in reading.tally.marks:
                unmark(work.writer.root, reading.series, mark)
        trace = readings[0].tally.failures[0].traceback
        raise RunError(f"{trace}{name}: the model fails in every cell, so the submission was stopped.")


if __name__ == "__main__":
    try:
        main(JobFolder(Path(sys.argv[1])), *map(int, sys.argv[2:]))
    except (InputError, RunError) as error:
        sys.exit(f"error: {error}")
    print(CLEAN_END)
