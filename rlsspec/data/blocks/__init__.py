"""Data that is read block by block, through Dask."""
