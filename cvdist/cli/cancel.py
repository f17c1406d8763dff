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
    if jobs:
        print(f"Cancelled {counted(len(jobs), 'job')}. Submit again to go on.")
    else:
        print(f"{store} has no jobs in the queue.")
