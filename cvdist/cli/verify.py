import cvdist


def verify(store: str, /) -> int:
    """Check every file of a store. The next run redoes the damaged blocks.

    Parameters
    ----------
    store
        The store.
    """
    result = cvdist.verify(store)
    for path in result.damaged:
        print(f"damaged or missing: {path}")
    print(f"{result.blocks_sound:,} of {result.blocks_total:,} blocks are finished and sound.")
    if result.damaged:
        print("Run or submit the study again on this store to repair it.")
    elif not result.ok:
        print("Nothing is damaged. Run or submit the study again to compute the rest.")
    return 0 if result.ok else 1
