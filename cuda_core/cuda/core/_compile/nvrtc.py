"""How Python code calls NVRTC: `cuda.bindings.v2.nvrtc`, except that a failure raises `NVRTCError`."""

from cuda.bindings.v2 import nvrtc as _bindings
from cuda.core._base.errors import nvrtc_error
from cuda.core._base.translation import translated

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.bindings.v2.nvrtc import *  # noqa: F403

globals().update(translated(_bindings, nvrtc_error))
