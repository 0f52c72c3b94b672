"""The errors that any module of the bindings can raise. Each library's own are in its module."""

from cuda.bindings._internal.errors import StatusError, UnknownAttributeError
from cuda.bindings._internal.utils import FunctionNotFoundError, NotSupportedError

__all__ = ["FunctionNotFoundError", "NotSupportedError", "StatusError", "UnknownAttributeError"]
