# Marks a package for Cython.
