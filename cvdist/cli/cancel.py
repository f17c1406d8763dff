from pathlib import Path

import cvdist


def cancel(store: Path, /) -> None:
    """Cancel a store's Slurm jobs. Finished blocks are kept.

    Parameters
    ----------
    store
        The store.
    """
    jobs = cvdist.cancel(store)
    print(
        f"Cancelled {len(jobs):,} jobs. Submit again to go on."
        if jobs
        else f"{store} has no jobs in the queue."
    )
