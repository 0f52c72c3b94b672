"""With a CUDA array on either side, the runtime's 3D copies count its elements."""

import ctypes

import pytest
from machine import MAJOR

from cuda.bindings import runtime

Kind = runtime.cudaChannelFormatKind
ARRAY = 0xA0
sides = pytest.mark.parametrize(("side", "other"), [("src", "dst"), ("dst", "src")])


@pytest.fixture
def library(standin):
    """Its one array holds four floats in each element."""
    made = standin("runtime")
    made.channels = (32, 32, 32, 32, Kind.cudaChannelFormatKindFloat)

    @made.on_call
    def _(call):
        if call.symbol == "cudaArrayGetInfo":
            assert call[3] == ARRAY
            call.write(0, (ctypes.c_int * 5)(*made.channels))

    return made


def pitched_plan(cls, side, other, memory):
    """Two rows of 6 elements. The second starts at byte 100 + 4."""
    plan = cls()
    plan.extent, getattr(plan, f"{side}Pos").x = runtime.make_cudaExtent(6, 2, 1), 4
    setattr(plan, f"{side}Ptr", runtime.make_cudaPitchedPtr(memory, 100, 6, 2))
    setattr(plan, f"{other}Array", ARRAY)
    return plan


def in_a_node(plan):
    node = runtime.cudaGraphNodeParams()
    node.type, node.memcpy.copyParams = runtime.cudaGraphNodeType.cudaGraphNodeTypeMemcpy, plan
    return node


@sides
@pytest.mark.parametrize(
    ("cls", "call"),
    [
        (runtime.cudaMemcpy3DParms, runtime.cudaMemcpy3D),
        (runtime.cudaMemcpy3DParms, lambda plan: runtime.cudaMemcpy3DAsync(plan, None)),
        (runtime.cudaMemcpy3DPeerParms, runtime.cudaMemcpy3DPeer),
        (runtime.cudaMemcpy3DParms, lambda plan: runtime.cudaGraphAddMemcpyNode(1, None, 0, plan)),
        (runtime.cudaMemcpy3DParms, lambda plan: runtime.cudaGraphExecNodeSetParams(1, 2, in_a_node(plan))),
    ],
)
def test_a_pitched_buffer_must_hold_the_elements(library, side, other, cls, call):
    assert call(pitched_plan(cls, side, other, bytearray(200)))[0] == 0
    with pytest.raises(ValueError, match=rf"{side}Ptr\.ptr: holds 199 bytes, but the call needs 200"):
        call(pitched_plan(cls, side, other, bytearray(199)))


@sides
def test_a_batch_counts_its_rows_in_elements_too(library, side, other):
    kinds, copy = runtime.cudaMemcpy3DOperandType, runtime.cudaMemcpy3DBatchOp()
    linear, array = getattr(copy, side), getattr(copy, other)
    copy.extent = runtime.make_cudaExtent(6, 2, 1)
    array.type, array.op.array.array = kinds.cudaMemcpyOperandTypeArray, ARRAY
    linear.type, linear.op.ptr.rowLength, linear.op.ptr.ptr = kinds.cudaMemcpyOperandTypePointer, 10, bytearray(256)
    calls = [lambda: runtime.cudaMemcpy3DBatchAsync(1, [copy], 0, None)]
    calls += [lambda: runtime.cudaMemcpy3DWithAttributesAsync(copy, 0, None)] if MAJOR >= 13 else []
    assert {call()[0] for call in calls} == {0}
    linear.op.ptr.ptr = bytearray(255)
    for call in calls:
        with pytest.raises(ValueError, match="holds 255 bytes, but the call needs 256"):
            call()
    # The same bytes of the union are now an address, which must not be taken for an array.
    array.type, array.op.ptr.ptr = kinds.cudaMemcpyOperandTypePointer, 0xBAD
    assert calls[0]()[0] == 0


@pytest.mark.parametrize(("number", "row"), [(1, 128), (4, 128), (7, 256)])
def test_a_compressed_array_is_copied_in_blocks_of_four_by_four(library, number, row):
    library.channels = (8, 8, 8, 8, Kind[f"cudaChannelFormatKindUnsignedBlockCompressed{number}"])
    plan = runtime.cudaMemcpy3DParms()
    plan.extent, plan.dstArray = runtime.make_cudaExtent(64, 16, 1), ARRAY
    plan.srcPtr = runtime.make_cudaPitchedPtr(bytearray(4 * row), row, 64, 16)
    assert runtime.cudaMemcpy3D(plan) == (0,)
    plan.srcPtr.ptr = bytearray(4 * row - 1)
    with pytest.raises(ValueError, match=f"but the call needs {4 * row}"):
        runtime.cudaMemcpy3D(plan)


def test_an_address_costs_no_question(library):
    runtime.cudaMemcpy3D(pitched_plan(runtime.cudaMemcpy3DParms, "src", "dst", 0x1000))
    assert [call.symbol for call in library.calls] == ["cudaMemcpy3D"]
