import contextlib
import copy
import ctypes
import gc
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda.bindings import driver, runtime


def attribute(priority):
    made = driver.CUlaunchAttribute()
    made.id = driver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PRIORITY
    made.value.priority = priority
    return made


def test_known_sizes_and_alignment():
    assert [driver.sizeof(cls) for cls in (driver.CUDA_MEMCPY3D, driver.CUlaunchAttribute, driver.CUdevice)] == [
        200,
        72,
        4,
    ]
    maps = [driver.CUtensorMap() for _ in range(20)]
    assert {tensor_map.getPtr() % 64 for tensor_map in maps} == {0}
    with pytest.raises(TypeError, match="objType: expected a struct or handle class"):
        driver.sizeof(int)


def test_a_new_struct_is_zero_except_for_dim3():
    assert ctypes.string_at((made := driver.CUDA_MEMCPY3D()).getPtr(), driver.sizeof(type(made))) == bytes(200)
    grid = runtime.cudaKernelNodeParams().gridDim
    assert (grid.x, grid.y, grid.z, runtime.dim3().z) == (1, 1, 1, 1)


def test_nested_structs_and_handles_are_live_views_that_keep_their_owner():
    made = driver.CUlaunchAttribute()
    cluster = made.value.clusterDim
    cluster.y = 5
    assert made.value.clusterDim.y == 5

    config = driver.CUlaunchConfig()
    stream = config.hStream
    config.hStream = 32
    del made, config
    reuse = [driver.CUlaunchAttribute() for _ in range(100)] + [driver.CUlaunchConfig() for _ in range(100)]
    assert (cluster.y, int(stream), len(reuse)) == (5, 32, 200)


def test_a_struct_views_an_address():
    memory = (ctypes.c_int * 3)(1, 2, 3)
    view = runtime.dim3(ctypes.addressof(memory))
    view.z = 9
    assert (view.x, memory[2], view.getPtr()) == (1, 9, ctypes.addressof(memory))


def test_arrays_are_copies_and_a_failed_set_changes_nothing():
    description = driver.CUDA_TEXTURE_DESC()
    description.borderColor = [1, 2, 3, 4.5]
    description.borderColor[0] = 7
    with pytest.raises(ValueError, match="borderColor: takes 4 items, not 2"):
        description.borderColor = [0, 0]
    with pytest.raises(TypeError, match="borderColor: expected a number, got str"):
        description.borderColor = [0, 0, 0, "x"]
    assert description.borderColor == [1, 2, 3, 4.5]


def test_char_arrays():
    properties = runtime.cudaDeviceProp()
    properties.name = b"a long name"
    properties.name = "H100"
    properties.luid = b"a\0b"
    assert (properties.name, properties.luid) == (b"H100", b"a\0b\0\0\0\0\0")
    properties.name = b"x" * 256
    with pytest.raises(ValueError, match="name: has room for 256 bytes, but the value needs 257"):
        properties.name = b"y" * 257
    assert (properties.name, properties.uuid.bytes) == (b"x" * 256, bytes(16))


def test_a_number_too_large_for_a_float_is_infinite():
    description = driver.CUDA_TEXTURE_DESC()
    description.maxMipmapLevelClamp = 1e300
    assert description.maxMipmapLevelClamp == float("inf")


def test_a_subclass_that_stores_its_own_member_is_collected():
    class Attribute(driver.CUlaunchAttribute):
        pass

    made = Attribute()
    made.shortcut = value = made.value
    made.value.priority = 5
    alive = weakref.ref(made)
    del made
    gc.collect()
    assert (alive(), value.priority) == (None, 5)


def test_the_runtimes_fabric_handle_is_the_drivers_too(standin):
    standin("runtime").on_call(lambda call: call.write(0, bytes(range(64))))
    kind = runtime.cudaMemAllocationHandleType.cudaMemHandleTypeFabric
    _, handle = runtime.cudaMemPoolExportToShareableHandle(1, kind, 0)
    assert isinstance(handle, driver.CUmemFabricHandle) and type(handle) is runtime.cudaMemFabricHandle_t
    assert handle.data == handle.reserved == pickle.loads(pickle.dumps(handle)).data == bytes(range(64))


@given(st.integers(-(2**65), 2**65))
def test_an_integer_member_holds_what_fits_and_refuses_the_rest(number):
    for struct, name, low, high in (
        (driver.CUmemLocation(), "id", -(2**31), 2**31),
        (driver.CUlaunchConfig(), "gridDimX", 0, 2**32),
        (driver.CUDA_MEMCPY2D(), "Height", 0, 2**64),
        (driver.CUgraphEdgeData(), "to_port", 0, 2**8),
    ):
        fits = low <= number < high
        with contextlib.nullcontext() if fits else pytest.raises(OverflowError, match=f"^{name}: "):
            setattr(struct, name, number)
        assert getattr(struct, name) == (number if fits else 0)


def test_misspelt_and_deleted_members_raise():
    config = driver.CUlaunchConfig()
    with pytest.raises(AttributeError):
        config.gridDimx = 1
    with pytest.raises(AttributeError, match="gridDimX"):
        del config.gridDimX
    with pytest.raises(TypeError, match="location: expected CUmemLocation, got CUlaunchConfig"):
        driver.CUmemAccessDesc().location = config


def test_a_list_is_a_copy_and_leaves_its_count_alone():
    config, first = driver.CUlaunchConfig(), attribute(1)
    config.attrs = [first, attribute(2)]
    first.value.priority = 8
    config.attrs[1].value.priority = 9
    assert ([item.value.priority for item in config.attrs], config.numAttrs) == ([1, 2], 0)
    config.attrs = []
    assert config.attrs == []


def test_a_count_past_its_list_is_refused_at_the_call(standin):
    library, config = standin("driver"), driver.CUlaunchConfig()
    config.numAttrs = 2
    with pytest.raises(ValueError, match=r"config\.attrs: holds 0 items, but the call needs 2"):
        driver.cuLaunchKernelEx(config, 0, None, 0)
    config.attrs = [attribute(1)]
    with pytest.raises(ValueError, match=r"config\.attrs: holds 1 items, but the call needs 2"):
        driver.cuLaunchKernelEx(config, 0, None, 0)

    node = driver.CUgraphNodeParams()
    node.alloc.accessDescs = [driver.CUmemAccessDesc()]
    node.alloc.accessDescCount = 3
    with pytest.raises(ValueError, match=r"nodeParams\.accessDescs: holds 1 items, but the call needs 3"):
        driver.cuGraphNodeSetParams(0, node)
    assert library.calls == []

    config.attrs = [attribute(1), attribute(-5)]

    @library.on_call
    def _(call):
        assert driver.CUlaunchConfig(call[0]).attrs[1].value.priority == -5

    assert driver.cuLaunchKernelEx(config, 0, None, 0) == (0,)


@pytest.mark.parametrize("side", ["src", "dst"])
def test_a_pitched_copy_is_checked_against_its_host_buffer(standin, side):
    standin("driver")
    plan = driver.CUDA_MEMCPY3D()
    plan.WidthInBytes, plan.Height, plan.Depth = 6, 2, 2
    for name, value in {"MemoryType": 1, "Pitch": 10, "Height": 3, "XInBytes": 1}.items():
        setattr(plan, side + name, value)
    # The last row is row 4, so it ends at 4 * 10 + 1 + 6.
    setattr(plan, f"{side}Host", bytearray(47))
    assert driver.cuMemcpy3D(plan) == (0,)
    setattr(plan, f"{side}Host", bytearray(46))
    with pytest.raises(ValueError, match=f"{side}Host: holds 46 bytes, but the call needs 47"):
        driver.cuMemcpy3D(plan)


def test_a_pointer_member_keeps_its_buffer_until_it_is_replaced():
    plan, host = driver.CUDA_MEMCPY2D(), np.zeros(4)
    alive = weakref.ref(host)
    plan.srcHost = host
    assert plan.srcHost == host.ctypes.data
    del host
    plan.srcHost = plan.srcHost
    assert alive() is not None
    plan.srcHost = 0
    assert alive() is None


def test_copies_of_a_struct_keep_what_it_points_at():
    host = np.zeros(4)
    alive = weakref.ref(host)
    inner = attribute(0)
    inner.value.accessPolicyWindow.base_ptr = host
    config = driver.CUlaunchConfig()
    config.attrs = [inner]
    del host, inner
    taken_back = config.attrs[0].value
    del config
    holder = driver.CUlaunchAttribute()
    holder.value = taken_back
    del taken_back
    assert holder.value.accessPolicyWindow.base_ptr == alive().ctypes.data
    del holder
    assert alive() is None


def test_a_returned_struct_keeps_the_buffer_that_it_was_made_from():
    host = np.zeros(4)
    alive, pitched = weakref.ref(host), runtime.make_cudaPitchedPtr(host, 8, 8, 4)
    del host
    assert (pitched.ptr, pitched.pitch) == (alive().ctypes.data, 8)


def test_kernel_parameters_live_as_long_as_their_struct():
    node = driver.CUgraphNodeParams()
    node.kernel.kernelParams = ((driver.CUdeviceptr(0x1234), 2.5, ctypes.c_short(-3)), (None, ctypes.c_float, None))
    gc.collect()
    reuse = [(driver.CUdeviceptr(9), ctypes.c_short(9), bytearray(40)) for _ in range(200)]
    pointers = (ctypes.c_void_p * 3).from_address(node.kernel.kernelParams)
    kinds = ctypes.c_uint64, ctypes.c_float, ctypes.c_short
    assert [kind.from_address(at).value for kind, at in zip(kinds, pointers, strict=True)] == [0x1234, 2.5, -3]
    assert reuse


def test_another_member_of_a_union_is_never_followed_as_a_list():
    node = driver.CUgraphNodeParams()
    node.kernel.func, node.kernel.gridDimX, node.kernel.gridDimY, node.kernel.blockDimX = 0xDEAD0000, 1, 1, 1000
    assert node.extSemSignal.extSemArray == []
    ctypes.memset(node.getPtr(), 0x7F, 200)
    assert "extSemArray : 0x7f7f7f7f7f7f7f7f" in repr(node)


def test_a_list_that_the_library_stored_is_read_by_its_count(standin):
    library, bodies = standin("driver"), (ctypes.c_void_p * 2)(0x10, 0x20)
    node = driver.CUgraphNodeParams()
    node.conditional.size = 2
    # `conditional` follows 16 bytes of header, and `phGraph_out` its handle, type and size.
    library.on_call(lambda call: ctypes.memmove(call[1] + 32, bytes(ctypes.c_void_p(ctypes.addressof(bodies))), 8))
    driver.cuGraphNodeSetParams(0, node)
    assert node.conditional.phGraph_out == [driver.CUgraph(0x10), driver.CUgraph(0x20)]


@pytest.mark.parametrize("cls", [driver.CUgraphNodeParams, runtime.cudaGraphNodeParams])
@pytest.mark.parametrize("size", [0, 1, 3])
def test_the_bodies_of_a_conditional_node_are_null_until_it_is_added(cls, size):
    node = cls()
    node.conditional.size = size
    assert node.conditional.phGraph_out == [driver.CUgraph(0)] * size


def test_repr_lists_the_members():
    assert repr(runtime.make_cudaExtent(1, 2, 3)) == "width : 1\nheight : 2\ndepth : 3"
    assert repr(driver.CUmemAccessDesc()).startswith(
        "location :\n    type : <CUmemLocationType.CU_MEM_LOCATION_TYPE_INV"
    )
    assert repr(driver.CUuuid()) == "bytes : " + "00" * 16


@pytest.mark.parametrize("cls", [driver.CUipcMemHandle, driver.CUipcEventHandle, runtime.cudaIpcMemHandle_t])
def test_ipc_handles_can_be_pickled(cls):
    handle = cls()
    handle.reserved = bytes(range(64))
    for again in (pickle.loads(pickle.dumps(handle)), copy.copy(handle)):
        assert (type(again), again.reserved) == (cls, bytes(range(64)))


def test_pickle_format_1_still_opens_and_a_later_one_is_refused():
    stored = b"\x80\x03ccuda.bindings.driver\nCUipcMemHandle\n)RK%cC@" + b"%s\x86b."
    assert pickle.loads(stored % (1, b"z" * 64)).reserved == b"z" * 64
    with pytest.raises(ValueError, match="pickled in format 2"):
        pickle.loads(stored % (2, b"z" * 64))


def test_a_struct_with_pointers_cannot_be_pickled():
    with pytest.raises(TypeError, match="pickle"):
        pickle.dumps(driver.CUDA_MEMCPY2D())


@pytest.mark.skipif(driver.CUDA_VERSION < 13000, reason="CUDA 12 has no such struct")
def test_setting_two_lists_with_their_count():
    batch = driver.CUDA_MEMCPY_BATCH_NODE_PARAMS_V1()
    batch.set_dsts_srcs([1, 2], [driver.CUdeviceptr(3), 4])
    with pytest.raises(ValueError, match="dsts has 1 items, but srcs has 0"):
        batch.set_dsts_srcs([9], [])
    assert (batch.count, [int(pointer) for pointer in batch.dsts + batch.srcs]) == (2, [1, 2, 3, 4])


def test_a_pitch_of_zero_still_counts_every_row(standin):
    standin("driver")
    plan = driver.CUDA_MEMCPY2D()
    plan.dstMemoryType, plan.dstHost, plan.WidthInBytes, plan.Height = 1, bytearray(64), 64, 2
    with pytest.raises(ValueError, match="dstHost: holds 64 bytes, but the call needs 128"):
        driver.cuMemcpy2D(plan)


def test_an_address_replaces_a_buffers_size_with_a_promise(standin):
    standin("driver")
    plan, host = driver.CUDA_MEMCPY2D(), np.zeros(8)
    plan.srcMemoryType, plan.srcHost, plan.WidthInBytes, plan.Height = 1, host[:1], 64, 1
    plan.srcHost = host.ctypes.data
    assert driver.cuMemcpy2D(plan) == (0,)


def test_a_copy_is_checked_against_the_buffer_in_its_pitched_pointer(standin):
    standin("runtime")
    plan = runtime.cudaMemcpy3DParms()
    plan.extent, plan.dstPtr = runtime.make_cudaExtent(6, 2, 2), runtime.make_cudaPitchedPtr(bytearray(46), 10, 6, 3)
    assert runtime.cudaMemcpy3D(plan) == (0,)
    plan.dstPos.x = 1
    with pytest.raises(ValueError, match=r"p\.dstPtr\.ptr: holds 46 bytes, but the call needs 47"):
        runtime.cudaMemcpy3D(plan)


@pytest.mark.skipif(driver.CUDA_VERSION < 13000, reason="CUDA 12 has no such structs")
def test_the_lists_of_batch_nodes_set_their_counts():
    copies, fabric = driver.CUDA_MEMCPY_BATCH_NODE_PARAMS_V1(), driver.CUDA_FABRIC_CPY_BATCH_NODE_PARAMS_V1()
    in_runtime = runtime.cudaMemcpyBatchNodeParams()
    copies.attrs, in_runtime.attrs = [driver.CUmemcpyAttributes()] * 2, [runtime.cudaMemcpyAttributes()] * 3
    with pytest.raises(TypeError):
        copies.attrs = [1]
    fabric.numOps, fabric.opList = 5, []
    assert (copies.numAttrs, in_runtime.numAttrs, fabric.numOps) == (2, 3, 0)


@pytest.mark.parametrize("side", ["src", "dst"])
def test_each_copy_of_a_batch_is_checked_against_its_buffers(standin, side):
    standin("runtime")
    copy = runtime.cudaMemcpy3DBatchOp()
    copy.extent, operand = runtime.make_cudaExtent(6, 2, 2), getattr(copy, side)
    operand.type, operand.op.ptr.ptr = runtime.cudaMemcpy3DOperandType.cudaMemcpyOperandTypePointer, bytearray(24)
    assert runtime.cudaMemcpy3DBatchAsync(2, [copy, copy], 0, None)[0] == 0
    operand.op.ptr.rowLength, operand.op.ptr.layerHeight = 10, 3
    with pytest.raises(ValueError, match=rf"opList\.{side}\.op\.ptr\.ptr: holds 24 bytes, but the call needs 46"):
        runtime.cudaMemcpy3DBatchAsync(2, [runtime.cudaMemcpy3DBatchOp(), copy], 0, None)


def test_a_copy_inside_a_node_is_checked_against_its_buffers(standin):
    standin("runtime")
    node = runtime.cudaGraphNodeParams()
    node.type, plan = runtime.cudaGraphNodeType.cudaGraphNodeTypeMemcpy, node.memcpy.copyParams
    plan.extent, plan.srcPtr = runtime.make_cudaExtent(6, 2, 2), runtime.make_cudaPitchedPtr(bytearray(46), 10, 6, 3)
    assert runtime.cudaGraphNodeSetParams(None, node) == (0,)
    plan.srcPos.x = 1
    with pytest.raises(ValueError, match=r"copyParams\.srcPtr\.ptr: holds 46 bytes, but the call needs 47"):
        runtime.cudaGraphNodeSetParams(None, node)
