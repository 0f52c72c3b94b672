"""Reads two of a GPU's counters in one call, and waits a moment for a fault."""

from cuda.core import system
from cuda.core.system.typing import FieldId

gpu = system.Device(index=0)

# start: fields
fields = gpu.get_field_values([FieldId.DEV_POWER_INSTANT, (FieldId.DEV_NVLINK_GET_STATE, 2)])
milliwatts = fields[0].value  # Raises only if this field could not be read.
# end: fields
assert milliwatts > 0
print(f"{gpu.name} draws {milliwatts / 1000:.0f} W")

# start: events
with gpu.register_events(["xid_critical_error"]) as events:
    try:
        print(events.wait(timeout_ms=100).event_type)
    except system.TimeoutError:
        print("Nothing happened")
# end: events
