"""The deprecated name of `cuda.bindings.cydriver`. Extensions built against it import their functions from here."""

from cuda.bindings._deprecation import warn_of_move
from cuda.bindings.cydriver import __pyx_capi__ as __pyx_capi__

warn_of_move(__name__, "cydriver")
