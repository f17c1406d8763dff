import shlex
import sys
from pathlib import Path

import cvdist
from cvdist.cli.printing import Output, Stores
from cvdist.errors import counted


def submit(
    study: Path,
    /,
    *,
    output: Output,
    cluster: Path,
    replications: int | None = None,
    experiment: tuple[str, ...] = (),
    reuse: Stores = (),
    accept_changes: bool = False,
    retry_failed: bool = False,
    dry_run: bool = False,
) -> None:
    """Queue whatever the store lacks of a study as an array job, and return at once.

    Parameters
    ----------
    study
        The study file.
    output
        The store, on a file system that the compute nodes share or in a bucket.
    cluster
        The cluster profile.
    replications
        Use this count instead of the study's.
    experiment
        Only this experiment of the study. It can be given several times.
    reuse
        Other stores, from which to take what they have computed of the study. They are not changed.
    accept_changes
        Go on with an edited model or other libraries, if a few finished replications come out the same.
    retry_failed
        Compute every replication that has failed again.
    dry_run
        Print the job script. Nothing is written or submitted.
    """
    result = cvdist.submit(
        study,
        output,
        cluster,
        replications=replications,
        experiment=experiment,
        reuse=reuse,
        accept_changes=accept_changes,
        retry_failed=retry_failed,
        dry_run=dry_run,
    )
    store = shlex.quote(str(output))
    work = f"{counted(result.blocks, 'block')} as an array of {result.elements:,}"
    if not result.blocks:
        print(f"{output} holds the study: there is nothing to submit.", file=sys.stderr)
    elif not result.elements:
        print("All that is missing is already queued: nothing was added.", file=sys.stderr)
    elif dry_run:
        print(result.script, end="")
        print(f"This would submit {work}.", file=sys.stderr)
    else:
        print(f"Submitted {work}: job {result.jobs[0]}, which job {result.jobs[1]} follows up.")
        print(
            f"You can log out. `cvdist status {store}` shows progress, and `cvdist cancel {store}` stops it.",
            file=sys.stderr,
        )
