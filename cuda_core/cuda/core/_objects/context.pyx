"""Contexts."""

from cuda.core._base.ownership cimport Resource, handle_or_null, hold, live, peek, typed_handle

from cuda.core._base import upward


cdef class Context(Holder):
    """A CUDA context. It comes from `Device.context` or `Stream.context`, or if green from `Device.create_context`."""

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a Context cannot be made directly: use Device.context or Stream.context")

    def create_stream(self, options=None):
        """Make a stream whose work runs on this green context's resources, and which keeps the context alive.

        options: a `StreamOptions`, or a dict of its fields.

        Raises `RuntimeError` if the context is not green, and `ValueError` if `options` asks for a blocking stream or a
        priority that the device lacks.
        """
        cdef Resource context = live(self)
        if context.owner is None:
            raise RuntimeError("create_stream() works only for green contexts: use Device.create_stream()")
        return upward.create_green_stream(context, options)

    @property
    def handle(self):
        """The `CUcontext`, or None once closed."""
        return typed_handle("CUcontext", self.identity) if handle_or_null(self) else None

    @property
    def _handle(self):
        return self.handle

    @property
    def device_id(self):
        """The ordinal of the context's device."""
        return live(self).device_id

    @property
    def is_green(self):
        """Whether the context came from `Device.create_context`. False once closed."""
        cdef Resource context = peek(self)
        return context is not None and context.owner is not None

    @property
    def resources(self):
        """The multiprocessors and work queues that the context's work runs on."""
        cdef Resource context = live(self)
        green = None if context.owner is None else (<Resource>context.owner).handle
        return upward.context_resources(hold(Context, context), green)
