"""Running jobs on Dask workers, here or on a cluster."""
