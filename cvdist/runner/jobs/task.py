"""What a submitted job runs.

An array's element has the arguments FOLDER DIGEST ELEMENT SECONDS_USED, and a follow-up has FOLDER DIGEST.
"""

import contextlib
import socket
import sys
import time
from pathlib import Path

import psutil

from cvdist.errors import InputError, RunError, counted, printable
from cvdist.runner.checkpoints import delays_look
from cvdist.runner.executors.handshake import reaches, unfitness
from cvdist.runner.executors.processes import Processes
from cvdist.runner.jobs.folders import CLEAN_END, JobFolder
from cvdist.runner.jobs.frozen import Frozen, await_release, thaw
from cvdist.runner.jobs.schedulers.base import PENDING, STUCK
from cvdist.runner.loop import Loop
from cvdist.runner.progress import Progress
from cvdist.runner.updating import Review
from cvdist.store.lease import heartbeat


def main(folder: JobFolder, digest: str, element: int | None = None, used: int = 0) -> None:
    expected = await_release(folder)
    if expected is None:
        print("the submission is over")
        return
    problem = unfitness(expected)
    if problem:
        raise RunError(f"this job {problem}")
    frozen = thaw(folder, digest)
    if not reaches(frozen.writer):
        raise RunError(
            f"this job cannot see the store {frozen.writer.backend} or write to it, or no longer holds it. "
            f"{socket.gethostname()} needs a folder under the same path, or a bucket's AWS_* settings."
        )
    with heartbeat(frozen.writer):
        if element is None:
            _follow_up(frozen)
        else:
            used_seconds = used + time.time() - psutil.Process().create_time()
            _compute(frozen, element, used_seconds)


def _compute(frozen: Frozen, element: int, used: float) -> None:
    """Compute an element's share in what is left of the walltime after `used` seconds."""
    blocks = frozen.missing(frozen.share(element))  # the scheduler may have requeued this job
    cores = frozen.profile.cores
    deadline = time.monotonic() + frozen.profile.working_seconds - used
    print(f"{counted(len(blocks), 'block')} on {counted(cores, 'core')} of {socket.gethostname()}")
    try:
        with Progress(blocks, shown=True) as progress:
            Loop(Processes(cores, frozen.writer), blocks, progress, frozen.replay, deadline=deadline).run()
    finally:
        _delete(frozen, STUCK)  # or the follow-up would wait for ever
    # So that nobody need wait for the follow-up to get through the queue.
    if not frozen.work.may_grow and not frozen.missing() and frozen.elect():
        with _finishing(frozen):
            review = frozen.review()
        _delete(frozen, PENDING)
        _fail_job(list(review.stopped.values()))


def _follow_up(frozen: Frozen) -> None:
    """Submit the next round if there is work left, or else end the submission."""
    missing = frozen.missing()
    number = frozen.number
    with _finishing(frozen) as finishing:
        review = Review() if any(map(delays_look, missing)) else frozen.review()
        if len(missing) == len(frozen.blocks):
            raise RunError(
                f"round {number} finished none of its {counted(len(missing), 'block')}, so it is not "
                "continued. See its logs for the cause (a block may need more than the walltime), and submit "
                "again."
            )
        missing = [block for block in missing if block.series.experiment not in review.stopped]
        further = review.further
        errors = list(review.stopped.values())
        if missing and frozen.continued >= frozen.profile.continuations:
            errors.append(
                f"round {number} leaves {counted(len(missing), 'block')} missing, and the profile allows no "
                "more continuations. Submit again to go on."
            )
            missing = []
        if missing or further:
            array = _send(frozen.followed_by(missing, further), finishing)
            kinds = {"missing block": missing, "further block": further}
            sent = " and ".join(counted(len(blocks), kind) for kind, blocks in kinds.items() if blocks)
            print(f"submitted {sent} as job {array}")
    _fail_job(errors)


def _fail_job(errors: list[str]) -> None:
    """End with the errors, if there are any, so that `status` shows them."""
    if errors:
        raise RunError("\n\n".join(errors))


def _send(frozen: Frozen, finishing: contextlib.ExitStack) -> str:
    earlier = frozen.folder.jobs()
    try:
        return frozen.send()[1][0]
    finally:
        if frozen.folder.jobs() != earlier:  # an array is worth running even if its follow-up was refused
            finishing.pop_all()


def _finishing(frozen: Frozen) -> contextlib.ExitStack:
    """Make a context that ends the submission when it is left, unless its callbacks are popped."""
    stack = contextlib.ExitStack()
    stack.callback(frozen.folder.close)
    stack.callback(frozen.writer.revoke)
    return stack


def _delete(frozen: Frozen, state: str) -> None:
    """Delete the submission's jobs that are in this state."""
    scheduler = frozen.profile.kind
    folder = frozen.folder
    with contextlib.suppress(OSError):
        for job in scheduler.queue(folder.name, folder.jobs()):
            if job.state != state:
                continue
            if state == STUCK:
                print(f"job {job.id} cannot start, so it is deleted: {job.reason}")
            scheduler.delete([job.id])


if __name__ == "__main__":
    try:
        main(JobFolder(Path(sys.argv[1])), sys.argv[2], *map(int, sys.argv[3:]))
    except (InputError, RunError) as error:
        sys.exit(f"error: {printable(error, lines=True)}")
    print(CLEAN_END)
