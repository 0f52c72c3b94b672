# Copied from shared_codegen/support_12/cuda/ccuda.pxd. Do not edit: run `nox -s regen`.
# Deprecated: cimport cuda.bindings.cydriver instead.

from cuda.bindings.cydriver cimport *
