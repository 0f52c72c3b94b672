# Copied from shared_codegen/support/cuda/bindings/__init__.py. Do not edit: run `nox -s regen`.
"""Open, independent bindings for CUDA. Each library is a module of its own, imported on demand."""

from cuda.bindings._version import __version__ as __version__
