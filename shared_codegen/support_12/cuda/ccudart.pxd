# Deprecated: cimport cuda.bindings.cyruntime instead.

from cuda.bindings.cyruntime cimport *
