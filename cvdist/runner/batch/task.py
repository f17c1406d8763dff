"""What a submitted job runs. An element gets FOLDER ROUND ELEMENT SECONDS_USED; a follow-up, FOLDER ROUND."""

import contextlib
import socket
import sys
import time
from pathlib import Path

import psutil

from cvdist.errors import InputError, RunError, counted
from cvdist.runner.batch.folders import CLEAN_END, JobFolder
from cvdist.runner.batch.frozen import Frozen, await_release, thaw
from cvdist.runner.executors.handshake import unfitness
from cvdist.runner.executors.processes import Processes
from cvdist.runner.loop import Loop
from cvdist.runner.progress import Progress
from cvdist.store.lease import heartbeat, revoke
from cvdist.store.squeue import ask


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
    cores, deadline = work.profile.cores, time.monotonic() + work.profile.working_seconds - used
    print(f"computing {counted(len(blocks), 'block')} on {counted(cores, 'core')} of {socket.gethostname()}")
    with Progress(blocks, shown=True) as progress:
        Loop(Processes(cores, work.writer), blocks, progress, deadline=deadline).run()
    if not work.missing():  # so nobody need wait for the follow-up to get through the queue
        _finish(work)
        with contextlib.suppress(OSError):
            ask(["scancel", "--state=PENDING", f"--name={work.folder.name}"])


def _follow_up(work: Frozen, number: int) -> None:
    missing, before = work.missing(), sum(map(len, work.shares(number)))
    if 0 < len(missing) < before and number <= work.profile.continuations:
        work.work.review(work.writer)
        _, (array, _) = work.send(number + 1, missing)
        print(f"submitted {counted(len(missing), 'missing block')} as job {array}")
        return
    _finish(work)
    if len(missing) == before:
        raise RunError(
            f"round {number} finished none of its {counted(before, 'block')}, so it is not continued. "
            "See its logs for the cause (a block may need more than the walltime), and submit again."
        )
    if missing:
        raise RunError(
            f"round {number} leaves {counted(len(missing), 'block')} missing, and the profile allows no more "
            "continuations. Submit again to go on."
        )


def _finish(work: Frozen) -> None:
    try:
        if work.writer.staging.exists():  # or else another element, which ended with this one, was quicker
            work.work.review(work.writer)
    finally:
        revoke(work.writer.staging)
        work.folder.close()


if __name__ == "__main__":
    try:
        main(JobFolder(Path(sys.argv[1])), *map(int, sys.argv[2:]))
    except (InputError, RunError) as error:
        sys.exit(f"error: {error}")
    print(CLEAN_END)
