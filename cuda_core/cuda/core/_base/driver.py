"""How Python code calls the driver: `cuda.bindings.v2.driver`, except that a failure raises `CUDAError`."""

from cuda.bindings.v2 import driver as _bindings
from cuda.core._base.errors import driver_error
from cuda.core._base.translation import translated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.bindings.v2.driver import *  # noqa: F403

globals().update(translated(_bindings, driver_error))
