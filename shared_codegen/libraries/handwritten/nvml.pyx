class NvmlError(_StatusError):
    """A call into NVML failed. `status` is the `Return` that it gave, and each of those has a subclass."""

    _statuses = globals()["Return"]

    def _describe(self):
        try:
            return error_string(self.status) or super()._describe()
        except (RuntimeError, OverflowError):  # Made by hand, with no NVML to ask or a status that is not one.
            return super()._describe()


cdef int check(long long status) except -1:
    if status:
        raise error_for(status)
    return 0


def check_status(status):
    """check_status(status)
--

Raise the error for a status, such as the `nvml_return` of a field value. Returns 0 for success."""
    return check(to_int32(status, "status"))


def check_status_size(status):
    """check_status_size(status)
--

Like `check_status`, but `ERROR_INSUFFICIENT_SIZE` counts as success."""
    return 0 if status == cy.NVML_ERROR_INSUFFICIENT_SIZE else check_status(status)


def device_get_handle_by_uuidv(type, uuid):
    """device_get_handle_by_uuidv(type, uuid)
--

Return the device whose UUID is 40 characters of text, or 16 bytes, as the `UUIDType` says."""
    cdef cy.nvmlDevice_t device = NULL
    cdef cy.nvmlReturn_t status
    request = new_request(&T_nvmlUUID_v1_t, 0)
    set_field(request, b"type", type, "type")
    if request.type not in (cy.NVML_UUID_TYPE_ASCII, cy.NVML_UUID_TYPE_BINARY):
        raise ValueError(f"type: {request.type} is not a format of UUID")
    is_text = request.type == cy.NVML_UUID_TYPE_ASCII
    set_field(request.value, b"str" if is_text else b"bytes", uuid, "uuid")
    if is_text and len(uuid) != cy.NVML_DEVICE_UUID_ASCII_LEN - 1:
        raise ValueError(f"uuid: takes {cy.NVML_DEVICE_UUID_ASCII_LEN - 1} characters, not {len(uuid)}")
    # NVIDIA's bindings take one byte fewer, and send a zero for the last.
    if isinstance(uuid, (bytes, bytearray)) and len(uuid) < cy.NVML_DEVICE_UUID_BINARY_LEN - 1:
        raise ValueError(f"uuid: takes {cy.NVML_DEVICE_UUID_BINARY_LEN} bytes, not {len(uuid)}")
    cdef cy.nvmlUUID_t* pointer = <cy.nvmlUUID_t*>box_data(request)
    with nogil:
        status = cy.nvmlDeviceGetHandleByUUIDV(pointer, &device)
    check(status)
    return <size_t>device


cdef object to_field_values(values):
    """The caller's own `FieldValue`, or a new one for a sequence of IDs and `(ID, scope)` pairs."""
    if isinstance(values, globals()["FieldValue"]):
        if len(values):
            to_struct(values, &T_nvmlFieldValue_t, ALLOW_WRITE, "values")
        return values
    entries = tuple(values)
    made = new_records(&T_nvmlFieldValue_t, len(entries))
    cdef cy.nvmlFieldValue_t* items = <cy.nvmlFieldValue_t*>box_data(made)
    for index, entry in enumerate(entries):
        pair = entry if isinstance(entry, tuple) else (entry, 0)
        if len(pair) != 2 or not hasattr(pair[0], "__index__"):
            raise ValueError(f"values: expected a field ID, or a tuple of a field ID and a scope ID, got {entry!r}")
        items[index].fieldId = to_uint32(pair[0], "values")
        items[index].scopeId = to_uint32(pair[1], "values")
    return made


cdef object send_field_values(device, values, bint clears):
    cdef cy.nvmlDevice_t handle = <cy.nvmlDevice_t>to_address(device, "device")
    values = to_field_values(values)
    cdef int count = len(values)
    cdef cy.nvmlFieldValue_t* items = <cy.nvmlFieldValue_t*>box_data(values)
    cdef cy.nvmlReturn_t status = cy.NVML_SUCCESS
    with nogil:
        if count and clears:
            status = cy.nvmlDeviceClearFieldValues(handle, count, items)
        elif count:
            # An entry that the library passes over must not look like a value of zero.
            for index in range(count):
                items[index].nvmlReturn = cy.NVML_ERROR_UNKNOWN
            status = cy.nvmlDeviceGetFieldValues(handle, count, items)
    check(status)
    return values


def device_get_field_values(device, values):
    """device_get_field_values(device, values)
--

Read many fields at once. `values` is a `FieldValue`, which is filled in and returned, or a sequence of
field IDs and `(field ID, scope ID)` tuples. Each entry has a status of its own, in `nvml_return`."""
    return send_field_values(device, values, False)


def device_clear_field_values(device, values):
    """device_clear_field_values(device, values)
--

Reset the counters behind some fields. `values` is as for `device_get_field_values`."""
    send_field_values(device, values, True)


def system_event_set_wait(event_set, timeout_ms, buffer_size):
    """system_event_set_wait(event_set, timeout_ms, buffer_size)
--

Wait for events, and return at most `buffer_size` of them as a `SystemEventData_v1`."""
    cdef cy.nvmlReturn_t status
    request = new_request(&T_nvmlSystemEventSetWaitRequest_v1_t, 0)
    set_field(request, b"set", event_set, "event_set")
    set_field(request, b"timeoutms", timeout_ms, "timeout_ms")
    events = new_records(&T_nvmlSystemEventData_v1_t, to_uint32(buffer_size, "buffer_size"))
    set_field(request, b"data_", events, "buffer_size")
    cdef cy.nvmlSystemEventSetWaitRequest_t* pointer = <cy.nvmlSystemEventSetWaitRequest_t*>box_data(request)
    with nogil:
        status = cy.nvmlSystemEventSetWait(pointer)
    check(status)
    return events[:pointer.numEvent]
