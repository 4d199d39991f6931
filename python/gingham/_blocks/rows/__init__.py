"""Where the rows of a table are kept: in this process, in a memory map or on Dask workers."""
