from typing import overload

def check_status(status: Integer) -> None: ...
@overload
def module_get_attributes(
    h_module: Address,
    attr_type: Literal[
        ModuleAttributeType.NUM_INPUT_TENSORS,
        ModuleAttributeType.NUM_OUTPUT_TENSORS,
        ModuleAttributeType.NUM_OUTPUT_TASK_STATISTICS,
    ],
) -> int: ...
@overload
def module_get_attributes(
    h_module: Address,
    attr_type: Literal[
        ModuleAttributeType.INPUT_TENSOR_DESCRIPTORS,
        ModuleAttributeType.OUTPUT_TENSOR_DESCRIPTORS,
        ModuleAttributeType.OUTPUT_TASK_STATISTICS_DESCRIPTORS,
    ],
) -> list[ModuleTensorDescriptor]: ...
@overload
def module_get_attributes(h_module: Address, attr_type: int) -> Any: ...
