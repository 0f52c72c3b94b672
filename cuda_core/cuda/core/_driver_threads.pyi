# Only for Cython callers: see _driver_threads.pxd.
