# Deprecated: cimport cuda.bindings.cynvrtc instead.

from cuda.bindings.cynvrtc cimport *
