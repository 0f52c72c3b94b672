# Copied from shared_codegen/support_12/cuda/nvrtc.py. Do not edit: run `nox -s regen`.
"""The deprecated name of `cuda.bindings.nvrtc`."""

from cuda.bindings._deprecation import warn_of_move as _warn_of_move
from cuda.bindings.nvrtc import *  # noqa: F403

_warn_of_move(__name__, "nvrtc")
