# Copied from shared_codegen/support_12/cuda/ccudart.py. Do not edit: run `nox -s regen`.
"""The deprecated name of `cuda.bindings.cyruntime`. Extensions built against it import their functions from here."""

from cuda.bindings._deprecation import warn_of_move
from cuda.bindings.cyruntime import __pyx_capi__ as __pyx_capi__

warn_of_move(__name__, "cyruntime")
