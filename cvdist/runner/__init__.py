"""Planning blocks and running them: on Dask, or as batch jobs."""
