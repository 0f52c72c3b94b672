# Copied from shared_codegen/support/cuda/bindings/_internal/_fast_enum.py. Do not edit: run `nox -s regen`.
"""The base of every enum. numba-cuda and cuda.core import it from this path."""

from cuda.bindings._internal._marshal import FastEnum, FastEnumMetaclass

__all__ = ["FastEnum", "FastEnumMetaclass"]
