"""Counted lists, attributes and options. The expectations come from CUDA's manual, not from the generator's model."""

import ctypes
import sys

import pytest

from cuda.bindings import driver, runtime

Jit = driver.CUjit_option
Pointer = driver.CUpointer_attribute
Pool = driver.CUmemPool_attribute
Range = driver.CUmem_range_attribute


@pytest.fixture
def library(standin):
    return standin("driver")


def test_a_list_takes_handles_integers_or_one_handle(library):
    seen = []
    library.on_call(lambda call: seen.append(call.items(2, ctypes.c_uint64, call[3]) if call[2] else None))
    for nodes, count in (([driver.CUgraphNode(1), 2], 2), ((5, 6), 1), (driver.CUgraphNode(3), 1), (None, 0), ([], 0)):
        driver.cuGraphAddEmptyNode(0, nodes, count)
    assert seen == [[1, 2], [5], [3], None, None]
    with pytest.raises(ValueError, match="dependencies: holds 0 items, but the call needs 1"):
        driver.cuGraphAddEmptyNode(0, None, 1)
    with pytest.raises(TypeError, match="dependencies: expected a list, got int"):
        driver.cuGraphAddEmptyNode(0, 5, 1)


def test_an_optional_list_may_be_absent_but_not_short(library):
    assert driver.cuStreamBeginCaptureToGraph(0, 0, [1, 2], None, 2, 0) == (0,)
    assert library.last[3] == 0
    with pytest.raises(ValueError, match="dependencyData: holds 1 items, but the call needs 2"):
        driver.cuStreamBeginCaptureToGraph(0, 0, [1, 2], [driver.CUgraphEdgeData()], 2, 0)


def test_a_list_that_changes_while_it_is_read(library):
    class Shrinks:
        def __index__(self):
            nodes.clear()
            return 1

    nodes, seen = [Shrinks(), *range(2, 200)], []
    library.on_call(lambda call: seen.extend(call.items(2, ctypes.c_uint64, 199)))
    driver.cuGraphAddEmptyNode(0, nodes, 199)
    assert seen == list(range(1, 200))


def test_asking_for_a_count_passes_null(library):
    library.on_call(lambda call: call.write(2, ctypes.c_size_t(3)))
    assert driver.cuGraphGetNodes(0) == (0, [], 3)
    assert library.last[1] == 0
    with pytest.raises(MemoryError):
        driver.cuGraphGetNodes(0, 2**62)


def test_a_tensor_maps_lists_are_sized_by_its_rank(library):
    assert driver.cuTensorMapEncodeTiled(0, 1, 0, [8], [], [8], [1], 0, 0, 0, 0)[0] == 0
    with pytest.raises(ValueError, match="globalStrides: holds 1 items, but the call needs 2"):
        driver.cuTensorMapEncodeTiled(0, 3, 0, [8] * 3, [16], [8] * 3, [1] * 3, 0, 0, 0, 0)


@pytest.mark.parametrize(
    ("attribute", "stored", "expected"),
    [
        (Pointer.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, ctypes.c_int(-2), -2),
        (Pointer.CU_POINTER_ATTRIBUTE_MEMORY_TYPE, ctypes.c_uint(2), 2),
        (Pointer.CU_POINTER_ATTRIBUTE_IS_MANAGED, ctypes.c_bool(True), True),
        (Pointer.CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, ctypes.c_uint(0), False),
        (Pointer.CU_POINTER_ATTRIBUTE_RANGE_SIZE, ctypes.c_size_t(2**40), 2**40),
        (Pointer.CU_POINTER_ATTRIBUTE_HOST_POINTER, ctypes.c_size_t(2**47), 2**47),
        (Pointer.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, ctypes.c_uint64(2**47), driver.CUdeviceptr(2**47)),
        (Pointer.CU_POINTER_ATTRIBUTE_CONTEXT, ctypes.c_uint64(2**47), driver.CUcontext(2**47)),
    ],
)
def test_an_attribute_comes_back_as_its_own_type(library, attribute, stored, expected):
    library.on_call(lambda call: call.write(0, stored))
    _, value = driver.cuPointerGetAttribute(attribute, 0)
    assert (type(value), value) == (type(expected), expected)


def test_the_runtimes_byte_counts_are_the_drivers_class(standin):
    standin("runtime").on_call(lambda call: call.write(2, ctypes.c_uint64(2**40)))
    result = runtime.cudaMemPoolGetAttribute(0, runtime.cudaMemPoolAttr.cudaMemPoolAttrUsedMemHigh)
    assert result == (0, driver.cuuint64_t(2**40))


def test_setting_an_attribute(library):
    seen = []
    library.on_call(lambda call: seen.extend(call.items(2, ctypes.c_uint64, 1)))
    driver.cuMemPoolSetAttribute(0, Pool.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 2**64 - 1)
    driver.cuMemPoolSetAttribute(0, Pool.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, driver.cuuint64_t(5))
    assert seen == [2**64 - 1, 5]
    with pytest.raises(OverflowError, match="value: "):
        driver.cuMemPoolSetAttribute(0, Pool.CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC, 2**31)
    with pytest.raises(ValueError, match=r"attr: these bindings know no value that goes with <.*: 999>"):
        driver.cuMemPoolGetAttribute(0, 999)


def test_attributes_that_are_lists_or_text(library):
    library.on_call(lambda call: call.write(0, (ctypes.c_int * 3)(0, -1, -2)))
    assert driver.cuMemRangeGetAttribute(12, Range.CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 0, 0) == (0, [0, -1, -2])

    setting, sizes = driver.CUcoredumpSettings.CU_COREDUMP_FILE, []

    @library.on_call
    def _(call):
        sizes.extend(call.items(2, ctypes.c_size_t, 1))
        call.write(1, b"core\0")

    assert driver.cuCoredumpGetAttribute(setting) == (0, b"core")
    driver.cuCoredumpSetAttribute(setting, b"a file")
    assert sizes == [1024, 6]


def test_option_values_travel_in_their_pointers(library):
    log, seen = bytearray(8), []
    library.on_call(lambda call: seen.extend(call.items(4, ctypes.c_uint64, 3)))
    options = [Jit.CU_JIT_ERROR_LOG_BUFFER, Jit.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, Jit.CU_JIT_TARGET]
    driver.cuModuleLoadDataEx(b"", 3, options, [log, 8, driver.CUjit_target.CU_TARGET_COMPUTE_90])
    assert seen == [ctypes.addressof(ctypes.c_char.from_buffer(log)), 8, 90]
    with pytest.raises(ValueError, match=r"optionValues\[0\]: holds 8 bytes, but the call needs 9"):
        driver.cuModuleLoadDataEx(b"", 2, options, [log, 9])
    with pytest.raises(ValueError, match=r"optionValues\[0\]: holds 1 items, but the call needs 2"):
        driver.cuModuleLoadDataEx(b"", 2, [Jit.CU_JIT_GLOBAL_SYMBOL_NAMES, Jit.CU_JIT_GLOBAL_SYMBOL_COUNT], [["a"], 2])
    driver.cuModuleLoadDataEx(b"", 3, [Jit.CU_JIT_GLOBAL_SYMBOL_NAMES, *options[1:]], [0x7000, 0, 0])
    assert seen[3:] == [0x7000, 0, 0]


def test_a_linker_holds_its_log_until_it_is_destroyed(library):
    log = bytearray(8)
    unheld = sys.getrefcount(log)
    library.on_call(lambda call: call.write(3, ctypes.c_void_p(0x77)))
    _, state = driver.cuLinkCreate(2, [Jit.CU_JIT_INFO_LOG_BUFFER, Jit.CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES], [log, 8])
    slots = library.last[2]
    library.on_call(None)
    del state
    assert ctypes.c_uint64.from_address(slots + 8).value == 8
    assert sys.getrefcount(log) > unheld
    driver.cuLinkDestroy(0x77)
    assert sys.getrefcount(log) == unheld


def test_references_are_released_on_success_and_on_error(library):
    host, node, description = bytearray(8), driver.CUgraphNode(1), driver.CUmemAccessDesc()
    watched = host, node, description
    before = [sys.getrefcount(item) for item in watched]
    driver.cuMemcpyDtoH(host, 0, 8)
    driver.cuMemSetAccess(0, 0, [description], 1)
    driver.cuLaunchKernelEx(None, 0, ((node,), (None,)), host)
    for attempt in (
        lambda: driver.cuMemcpyDtoH(host, 0, 9),
        lambda: driver.cuMemSetAccess(0, 0, [description, node], 2),
        lambda: driver.cuLaunchKernelEx(None, 0, host, "extra"),
    ):
        with pytest.raises((TypeError, ValueError)):
            attempt()
    assert [sys.getrefcount(item) for item in watched] == before


def test_a_view_of_an_address_stands_for_as_many_items_as_are_counted(library):
    resources = (ctypes.c_void_p * 2)(1, 2)
    driver.cuGraphicsMapResources(2, driver.CUgraphicsResource(_ptr=ctypes.addressof(resources)), 0)
    assert library.last[1] == ctypes.addressof(resources)
    with pytest.raises(ValueError, match="resources: holds 1 items, but the call needs 2"):
        driver.cuGraphicsMapResources(2, driver.CUgraphicsResource(1), 0)


def test_a_log_iterator_is_never_an_address(library):
    with pytest.raises(TypeError, match="iterator: expected CUlogIterator, got int"):
        driver.cuLogsDumpToFile(5, "log", 0)


def test_an_unknown_attribute_is_a_type_error_too(standin):
    standin("driver")
    with pytest.raises(TypeError, match="know no value"):
        driver.cuCoredumpGetAttribute(driver.CUcoredumpSettings.CU_COREDUMP_MAX)


def test_a_path_that_leaves_no_room_for_its_nul(standin):
    standin("driver")
    assert driver.cuCoredumpSetAttribute(driver.CUcoredumpSettings.CU_COREDUMP_FILE, "x" * 1023) == (0,)
    with pytest.raises(ValueError, match="value: has room for 1024 bytes"):
        driver.cuCoredumpSetAttribute(driver.CUcoredumpSettings.CU_COREDUMP_FILE, "x" * 1024)
