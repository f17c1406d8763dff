import cvdist
from cvdist.errors import counted


def cancel(store: str, /) -> None:
    """Cancel a store's batch jobs. Finished blocks are kept.

    Parameters
    ----------
    store
        The store.
    """
    jobs = cvdist.cancel(store)
    print(
        f"Cancelled {counted(len(jobs), 'job')}. Submit again to go on."
        if jobs
        else f"{store} has no jobs in the queue."
    )
