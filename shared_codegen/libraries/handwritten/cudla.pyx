def check_status(status):
    """check_status(status)
--

Raise `CudlaError` for a status other than success, such as one from `get_last_error`."""
    if to_int32(status, "status"):
        raise CudlaError(status)


cdef int read_attribute(cy.cudlaModule module, int which, cy.cudlaModuleAttribute* attribute) except -1:
    cdef cy.cudlaStatus status
    with nogil:
        status = cy.cudlaModuleGetAttributes(module, <cy.cudlaModuleAttributeType>which, attribute)
    check_status(<int>status)
    return 0


# Each list of descriptors, and the attribute that counts it.
cdef dict COUNTED_BY = {
    cy.CUDLA_INPUT_TENSOR_DESCRIPTORS: cy.CUDLA_NUM_INPUT_TENSORS,
    cy.CUDLA_OUTPUT_TENSOR_DESCRIPTORS: cy.CUDLA_NUM_OUTPUT_TENSORS,
    cy.CUDLA_OUTPUT_TASK_STATISTICS_DESCRIPTORS: cy.CUDLA_NUM_OUTPUT_TASK_STATISTICS,
}


def module_get_attributes(h_module, attr_type):
    """module_get_attributes(h_module, attr_type)
--

Return a count, or a list of `ModuleTensorDescriptor`, as the `ModuleAttributeType` says."""
    cdef cy.cudlaModule module = <cy.cudlaModule>to_address(h_module, "h_module")
    cdef int which = to_int32(attr_type, "attr_type")
    if which not in COUNTED_BY and which not in COUNTED_BY.values():
        raise ValueError(f"attr_type: {which} is not a ModuleAttributeType")
    # The attribute is a union of counts and pointers, so one member of each sort serves for all.
    cdef cy.cudlaModuleAttribute attribute
    attribute.inputTensorDesc = NULL
    read_attribute(module, COUNTED_BY.get(which, which), &attribute)
    cdef size_t count = attribute.numInputTensors
    if which not in COUNTED_BY:
        return count
    descriptors = new_records(&T_cudlaModuleTensorDescriptor, count)
    cdef cy.cudlaModuleTensorDescriptor* first = <cy.cudlaModuleTensorDescriptor*>box_data(descriptors)
    if count:
        attribute.inputTensorDesc = first
        read_attribute(module, which, &attribute)
    return [descriptors.from_ptr(<size_t>(first + index)) for index in range(count)]
