"""Opens the ownership mechanism of `_resource.pyx` to classes that are written in Python."""

cimport cython

from cuda.core._context cimport device_of, required_context
from cuda.core._resource cimport (
    Holder,
    Resource,
    enter_context,
    handle_or_null,
    hold,
    is_inherited,
    leave_context,
    live,
    new_pinning_resource,
    new_resource,
)
from cuda.core._stream cimport as_stream, is_capturing


cdef int call_destroy(Resource resource) except -1:
    return resource.owner[0](resource.handle)[0]


cdef int call_give_back(Resource resource) except -1:
    return resource.owner[0](resource.stream.handle)[0]


def own(kind, handle, destroy, Resource context, owner=None):
    """Return a `kind` of `Holder` whose release is `destroy(handle)`, a function of the bindings."""
    return hold(kind, new_resource(int(handle), call_destroy, context, (destroy, owner)))


def borrow(kind, handle, Resource parent not None):
    """Return a `kind` of `Holder` for a part of `parent`, which it keeps alive."""
    return hold(kind, new_resource(int(handle), NULL, parent.context, parent))


def lease(kind, handle, size_t size, give_back, Resource lender not None, stream):
    """Return a `kind` of `Holder` for memory that goes back to `lender` in stream order, by `give_back(stream)`."""
    cdef Resource memory = new_pinning_resource(give_back)
    memory.handle, memory.context, memory.owner = int(handle), lender.context, (give_back, lender)
    memory.size = size
    memory.stream = as_stream(stream)
    memory.release = call_give_back
    return hold(kind, memory)


def release_now(Resource resource not None, stream=None):
    """Release a handle that another API is waiting for, whoever still holds it."""
    if is_inherited(resource):
        return
    cdef Resource queue = resource.stream if stream is None else as_stream(stream)
    with ContextScope(resource.context):
        if queue is not None and is_capturing(queue.handle):
            raise RuntimeError("stream is being captured, and a graph cannot give memory back to another API")
    with cython.critical_section(resource):
        resource.stream = queue
        resource.finish()


def resource_of(Holder holder not None):
    """What to keep in place of the holder. It raises if the holder is closed."""
    return live(holder)


def handle_of(Holder holder not None):
    """The handle, which is 0 once closed."""
    return handle_or_null(holder)


def address_of(Resource resource not None):
    return resource.handle


def context_of(Resource resource not None):
    return resource.context


def device_of_context(Resource context not None):
    return device_of(context)


def calling_context():
    """The current context. It raises if there is none."""
    return required_context()


cdef class ContextScope:
    """Has a context current inside `with`."""

    cdef Resource context
    cdef bint was_entered

    def __init__(self, Resource context):
        self.context = context

    def __enter__(self):
        self.was_entered = enter_context(self.context)

    def __exit__(self, exc_type, exc_value, traceback):
        leave_context(self.was_entered)
