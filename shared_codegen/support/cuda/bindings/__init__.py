"""Open, independent bindings for CUDA. Each library is a module of its own, imported on demand."""

from cuda.bindings._version import __version__ as __version__
