"""Batch clusters: Dask workers in jobs for `run`, and array jobs for `submit`."""
