# Copied from shared_codegen/support_12/cuda/cnvrtc.pxd. Do not edit: run `nox -s regen`.
# Deprecated: cimport cuda.bindings.cynvrtc instead.

from cuda.bindings.cynvrtc cimport *
