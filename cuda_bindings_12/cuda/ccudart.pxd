# Copied from shared_codegen/support_12/cuda/ccudart.pxd. Do not edit: run `nox -s regen`.
# Deprecated: cimport cuda.bindings.cyruntime instead.

from cuda.bindings.cyruntime cimport *
