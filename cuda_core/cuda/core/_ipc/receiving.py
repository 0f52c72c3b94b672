"""What a process needs before it opens something of another's."""

from cuda.bindings import driver
from cuda.core._device import Device
from cuda.core._utils.cuda_utils import handle_return


def has_context() -> bool:
    Device.get_all_devices()  # Starts the driver.
    return bool(int(handle_return(driver.cuCtxGetCurrent())))


def ensure_context(device: Device) -> None:
    """A new process unpickles its arguments before any of the user's code could make a device current."""
    if not has_context():
        device.set_current()


def check_payload(payload: object, size: int, name: str) -> None:
    if not isinstance(payload, bytes):
        raise TypeError(f"{name} must be bytes, not {type(payload).__name__}")
    if len(payload) != size:
        raise ValueError(f"{name} must have {size} bytes, not {len(payload)}")
