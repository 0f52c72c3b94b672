# All of it is for Cython callers: see export.pxd.
