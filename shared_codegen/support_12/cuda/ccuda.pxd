# Deprecated: cimport cuda.bindings.cydriver instead.

from cuda.bindings.cydriver cimport *
