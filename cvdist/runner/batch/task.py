"""What a submitted job runs. An element gets FOLDER ROUND ELEMENT SECONDS_USED; a follow-up, FOLDER ROUND."""

import contextlib
import socket
import sys
import time
from pathlib import Path

import psutil

from cvdist.errors import InputError, RunError, counted, printable
from cvdist.runner.batch.folders import CLEAN_END, JobFolder
from cvdist.runner.batch.frozen import Frozen, await_release, thaw
from cvdist.runner.batch.schedulers.base import PENDING, STUCK
from cvdist.runner.executors.handshake import reaches, unfitness
from cvdist.runner.executors.processes import Processes
from cvdist.runner.loop import Loop
from cvdist.runner.progress import Progress
from cvdist.store.lease import heartbeat


def main(folder: JobFolder, number: int, element: int | None = None, used: int = 0) -> None:
    if (expected := await_release(folder)) is None:
        print("the submission is over")
        return
    if problem := unfitness(expected):
        raise RunError(f"this job {problem}")
    frozen = thaw(folder)
    if not reaches(frozen.writer):
        raise RunError(
            f"this job cannot see the store {frozen.writer.backend} or write to it, or no longer holds it. "
            f"{socket.gethostname()} needs a folder under the same path, or a bucket's AWS_* settings."
        )
    with heartbeat(frozen.writer):
        if element is None:
            _follow_up(frozen, number)
        else:
            used_seconds = used + time.time() - psutil.Process().create_time()
            _compute(frozen, frozen.shares(number)[element], used_seconds)


def _compute(frozen: Frozen, share: list[int], used: float) -> None:
    missing = set(frozen.missing())  # the scheduler may have requeued this job
    blocks = [frozen.blocks[position] for position in share if position in missing]
    cores, deadline = frozen.profile.cores, time.monotonic() + frozen.profile.working_seconds - used
    print(f"on {counted(cores, 'core')} of {socket.gethostname()}")
    try:
        with Progress(blocks, shown=True) as progress:
            Loop(Processes(cores, frozen.writer), blocks, progress, deadline=deadline).run()
    finally:
        _delete(frozen, STUCK)  # or the follow-up would wait for ever
    # So that nobody need wait for the follow-up to get through the queue.
    if not frozen.missing() and frozen.elect():
        with _finishing(frozen):
            frozen.work.review(frozen.writer)
        _delete(frozen, PENDING)


def _follow_up(frozen: Frozen, number: int) -> None:
    missing, before = frozen.missing(), sum(map(len, frozen.shares(number)))
    with _finishing(frozen) as finishing:
        frozen.work.review(frozen.writer)
        if len(missing) == before:
            raise RunError(
                f"round {number} finished none of its {counted(before, 'block')}, so it is not continued. "
                "See its logs for the cause (a block may need more than the walltime), and submit again."
            )
        if missing and number > frozen.profile.continuations:
            raise RunError(
                f"round {number} leaves {counted(len(missing), 'block')} missing, and the profile allows no "
                "more continuations. Submit again to go on."
            )
        if missing:
            array = _send(frozen, number + 1, missing, finishing)
            print(f"submitted {counted(len(missing), 'missing block')} as job {array}")


def _send(frozen: Frozen, number: int, positions: list[int], finishing: contextlib.ExitStack) -> str:
    earlier = frozen.folder.jobs()
    try:
        return frozen.send(number, positions)[1][0]
    finally:
        if frozen.folder.jobs() != earlier:  # an array is worth running even if its follow-up was refused
            finishing.pop_all()


def _finishing(frozen: Frozen) -> contextlib.ExitStack:
    """On leaving it, the submission is over."""
    stack = contextlib.ExitStack()
    stack.callback(frozen.folder.close)
    stack.callback(frozen.writer.revoke)
    return stack


def _delete(frozen: Frozen, state: str) -> None:
    scheduler, folder = frozen.profile.kind, frozen.folder
    with contextlib.suppress(OSError):
        for job in (job for job in scheduler.queue(folder.name, folder.jobs()) if job.state == state):
            if state == STUCK:
                print(f"job {job.id} cannot start, so it is deleted: {job.reason}")
            scheduler.delete([job.id])


if __name__ == "__main__":
    try:
        main(JobFolder(Path(sys.argv[1])), *map(int, sys.argv[2:]))
    except (InputError, RunError) as error:
        sys.exit(f"error: {printable(error, lines=True)}")
    print(CLEAN_END)
