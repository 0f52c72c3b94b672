from cuda.core._launch.arguments cimport Arguments, Parameters
from cuda.core._resource cimport Resource


cdef class Kernel:
    cdef Resource resource  # Holds the library.
    cdef str name
    cdef Parameters known_parameters
    cdef object __weakref__

    cdef Parameters parameters(self, Arguments arguments)
    cdef list parameter_layout(self)


cdef inline Kernel as_kernel(kernel):
    if not isinstance(kernel, Kernel) or (<Kernel>kernel).resource is None:
        raise TypeError(f"kernel must be a Kernel, not {type(kernel).__name__}")
    return <Kernel>kernel
