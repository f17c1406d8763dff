"""The batch schedulers, a file each. dask-jobqueue knows how to ask for resources; what it lacks is here."""
