from cuda.core._base.ownership cimport Resource
from cuda.core._objects.launch.arguments cimport Arguments
from cuda.core._objects.launch.kernel cimport Kernel


cdef enum:
    LIBRARY_BITS = 3      # The `Library` whose current stream the kernel runs on.
    IS_STRICT = 4         # Arguments must have the declared types.
    ORDERS_PRODUCERS = 8  # The arrays' libraries wait for the kernel.
    CHECKS_ONLY = 16      # There are no threads to launch.


cdef int queue_kernel(
    Resource queue, Resource context, config, Kernel function, Arguments arguments, int flags
) except -1
