"""What a process needs before it opens something of another's."""

from cuda.core._base.contexts import current_context
from cuda.core._objects.device import Device


def ensure_context(device: Device) -> None:
    """A new process unpickles its arguments before any of the user's code could make a device current."""
    if current_context() is None:
        device.set_current()


def check_payload(payload: object, size: int, name: str) -> None:
    if not isinstance(payload, bytes):
        raise TypeError(f"{name} must be bytes, not {type(payload).__name__}")
    if len(payload) != size:
        raise ValueError(f"{name} must have {size} bytes, not {len(payload)}")
