"""The base of every enum. numba-cuda and cuda.core import it from this path."""

from cuda.bindings._internal._marshal import FastEnum, FastEnumMetaclass

__all__ = ["FastEnum", "FastEnumMetaclass"]
