"""The deprecated name of `cuda.bindings.runtime`."""

from cuda.bindings._deprecation import warn_of_move as _warn_of_move
from cuda.bindings.runtime import *  # noqa: F403

_warn_of_move(__name__, "runtime")
