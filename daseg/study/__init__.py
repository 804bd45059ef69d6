"""From a request to a plan to jobs, run here or on Dask; and the papers' tables."""
