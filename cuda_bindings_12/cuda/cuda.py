# Copied from shared_codegen/support_12/cuda/cuda.py. Do not edit: run `nox -s regen`.
"""The deprecated name of `cuda.bindings.driver`."""

from cuda.bindings._deprecation import warn_of_move as _warn_of_move
from cuda.bindings.driver import *  # noqa: F403

_warn_of_move(__name__, "driver")
