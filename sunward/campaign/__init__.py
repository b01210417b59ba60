"""Campaigns: many runs from one study file, flown on Dask."""
