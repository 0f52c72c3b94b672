"""What is particular to `cuda.bindings.v2`. The tests of every function and member cover it too."""

import ctypes
import importlib
import inspect
import pickle
import struct
import weakref

import numpy as np
import pytest
from compiling import ADD_ONE
from machine import run_python

from cuda.bindings import driver as older
from cuda.bindings import errors
from cuda.bindings.v2 import driver, nvrtc, runtime


@pytest.fixture
def library(standin):
    return standin("v2.driver")


def test_nvidias_private_names_are_the_same_modules():
    from cuda.bindings._v2 import driver as first
    from cuda.bindings._v2.nvrtc import create_program

    assert (first, create_program) == (driver, nvrtc.create_program)
    assert importlib.import_module("cuda.bindings._v2.runtime") is runtime


def test_an_import_loads_neither_numpy_nor_the_older_modules():
    code = """
        import sys
        from cuda.bindings.v2 import driver, nvrtc, runtime
        driver.LaunchConfig().grid_dim_x = 1
        print({"numpy", "cuda.bindings.driver", "cuda.bindings.runtime", "cuda.pathfinder"} & set(sys.modules))
    """
    assert run_python(code) == "set()"


def test_a_module_with_lazy_names_is_still_a_module():
    assert pickle.loads(pickle.dumps(driver)) is driver and inspect.ismodule(driver)
    assert driver.uuid_dtype.itemsize == 16 and not hasattr(driver, "absent")


def test_each_status_has_its_class(library):
    library.on_call(lambda call: call.returns(call[0]))
    classes = set()
    for status in list(driver.Result)[1:]:
        with pytest.raises(driver.DriverError, match=rf"^CUDA_{status.name} \({status:d}\)$") as raised:
            driver.init(status)
        again = pickle.loads(pickle.dumps(raised.value))
        assert (type(again), again.status) == (getattr(driver, raised.type.__name__), status)
        classes.add(raised.type)
    assert len(classes) == len(driver.Result) - 1
    assert {driver.OutOfMemoryError, driver.DriverTimeoutError} < classes
    with pytest.raises(driver.DriverError, match=r"^UNKNOWN \(9876\)$") as raised:
        driver.init(9876)
    assert raised.type is driver.DriverError


def test_the_errors_have_public_homes():
    from cuda.bindings._internal import utils

    assert (errors.FunctionNotFoundError, errors.NotSupportedError) == (
        utils.FunctionNotFoundError,
        utils.NotSupportedError,
    )
    assert all(issubclass(cls, errors.StatusError) for cls in (driver.DriverError, runtime.CudaError, nvrtc.NvrtcError))


def test_an_output_that_explains_a_failure_is_on_the_error(library):
    library.on_call(lambda call: (call.write(2, struct.pack("i", 3)), call.returns(910)))
    with pytest.raises(driver.GraphExecUpdateFailureError) as raised:
        driver.graph_exec_update_v2(1, 2)
    assert pickle.loads(pickle.dumps(raised.value)).result_info.result == 3


def test_the_runtime_raises_but_gives_its_last_error(standin):
    standin("v2.runtime").on_call(lambda call: call.returns(2))
    with pytest.raises(runtime.MemoryAllocationError, match=r"^cudaErrorMemoryAllocation \(2\)$"):
        runtime.malloc(1)
    assert runtime.get_last_error() == runtime.Error.ERROR_MEMORY_ALLOCATION


def test_the_older_handles_are_taken_and_checked(library):
    driver.event_record(older.CUevent(5), older.CUstream(6))
    assert (library.last[0], library.last[1]) == (5, 6)
    with pytest.raises(TypeError, match="h_stream: expected CUstream, got CUevent"):
        driver.event_record(5, older.CUevent(6))
    assert driver.graph_add_empty_node(1, older.CUgraphNode(7), 1) == 0


def test_structs_pass_between_the_faces(library):
    old, new = older.CUlaunchConfig(), driver.LaunchConfig()
    driver.launch_kernel_ex(old, 1, None, 0)
    assert library.last[0] == old.getPtr()
    older.cuLaunchKernelEx(new, 1, None, 0)
    assert library.last[0] == new.ptr
    old.attrs, old.numAttrs = [driver.LaunchAttribute()], 2
    with pytest.raises(ValueError, match=r"config\.attrs: holds 1 items, but the call needs 2"):
        driver.launch_kernel_ex(old, 1, None, 0)
    with pytest.raises(TypeError, match="config: expected LaunchConfig, got CUuuid"):
        driver.launch_kernel_ex(older.CUuuid(), 1, None, 0)


def test_a_pointer_member_keeps_and_checks_what_it_is_given(library):
    config, attribute, host = driver.LaunchConfig(), driver.LaunchAttribute(), np.zeros(4)
    alive, attribute.value.access_policy_window.base_ptr = weakref.ref(host), host
    config.attrs, config.num_attrs = attribute, 2
    assert config.attrs == attribute.ptr
    del attribute, host
    assert driver.LaunchAttribute.from_ptr(config.attrs).value.access_policy_window.base_ptr == alive().ctypes.data
    with pytest.raises(ValueError, match=r"config\.attrs: holds 1 items, but the call needs 2"):
        driver.launch_kernel_ex(config, 1, None, 0)
    config.attrs = 0x1000
    driver.launch_kernel_ex(config, 1, None, 0)
    assert alive() is None


def test_a_host_buffer_in_a_struct_is_checked(library):
    plan = driver.MemCpy2d_v2()
    plan.dst_memory_type, plan.dst_host, plan.width_in_bytes, plan.height = driver.MemoryType.HOST, bytearray(64), 64, 2
    with pytest.raises(ValueError, match=r"p_copy\.dst_host: holds 64 bytes, but the call needs 128"):
        driver.memcpy_2d_v2(plan)
    with pytest.raises(ValueError, match="dst_host: the call writes to it, but this bytes is read-only"):
        plan.dst_host = bytes(128)


def test_a_graph_keeps_a_buffer_whichever_face_destroys_it(library):
    def answer(call):
        if call.symbol == "cuGraphAddHostNode":
            call.write(0, ctypes.c_void_p(0x77))

    library.on_call(answer)
    parameters, host = driver.HostNodeParams_v1(), np.zeros(4)
    alive, parameters.user_data = weakref.ref(host), host
    node = driver.graph_add_host_node(1, None, 0, parameters)
    del parameters, host
    assert alive() is not None
    older.cuGraphDestroyNode(node)
    assert alive() is None


@pytest.mark.parametrize(
    "make",
    [lambda: driver.MemAccessDesc_v1(2), lambda: np.zeros(2, driver.mem_access_desc_v1_dtype)],
    ids=["own", "numpy"],
)
def test_an_array_of_structs_is_passed_in_place(library, make):
    descriptions = make()
    driver.mem_set_access(1, 2, descriptions, 2)
    assert library.last[2] == (descriptions.ptr if hasattr(descriptions, "ptr") else descriptions.ctypes.data)
    with pytest.raises(ValueError, match=r"^desc: holds \d+ \w+, but the call needs"):
        driver.mem_set_access(1, 2, descriptions, 3)


def test_a_struct_in_several_structs_is_a_tuple_of_views():
    descriptions = driver.MemAccessDesc_v1(2)
    descriptions.location[1].id = 5
    assert [item.location.id for item in descriptions] == [0, 5]
    descriptions.location = descriptions.location[::-1]
    assert [item.location.id for item in descriptions] == [5, 0]
    with pytest.raises(TypeError, match="expected MemLocation_v1, got Uuid"):
        descriptions.location = [driver.MemLocation_v1(), driver.Uuid()]


def test_a_char_array_takes_a_list_of_bytes():
    uuid = driver.Uuid()
    uuid.bytes = [*range(240, 256)]
    assert uuid.bytes == bytes(range(240, 256))


def test_a_docstring_names_only_the_parameters_that_python_has():
    assert "must hold `byte_count` bytes" in driver.memcpy_htod_v2.__doc__
    assert "include_names" in nvrtc.create_program.__doc__ and "num_headers" not in nvrtc.create_program.__doc__


def test_lists_that_share_a_count_must_be_equally_long(library):
    attributes = [driver.MemCpyAttributes_v1()]
    assert driver.memcpy_batch_async([1, 2], [3, 4], np.array([5, 6]), attributes, [0], 0) is None
    assert library.last[3] == 2
    with pytest.raises(ValueError, match="srcs: holds 3 items, but the call needs 2, as many as in dsts"):
        driver.memcpy_batch_async([1, 2], [3, 4, 5], [5, 6], attributes, [0], 0)


def test_a_number_is_not_followed_as_the_address_of_an_attribute(library):
    threshold, seen = driver.MemPoolAttribute.RELEASE_THRESHOLD, []
    library.on_call(lambda call: seen.extend(call.items(2, ctypes.c_uint64, 1)))
    value = ctypes.c_uint64(7)
    for given in (value, ctypes.addressof(value), older.cuuint64_t(7)):
        driver.mem_pool_set_attribute(1, threshold, given)
    for wrong in (1, 2**64 - 1, ctypes.c_uint32(7)):
        with pytest.raises(ValueError, match=r"^value: "):
            driver.mem_pool_set_attribute(1, threshold, wrong)
    assert seen == [7, 7, 7]


def test_a_name_is_text_a_buffer_of_characters_or_an_address(library):
    seen, text = [], ctypes.create_string_buffer(b"kernel")
    library.on_call(lambda call: seen.append(ctypes.string_at(call[2])))
    for name in ("kernel", text, ctypes.addressof(text)):
        driver.module_get_function(1, name)
    with pytest.raises(TypeError, match=r"^name: "):
        driver.module_get_function(1, ctypes.c_char_p(b"kernel"))
    assert seen == [b"kernel"] * 3


def test_a_record_is_a_kernel_argument(library):
    seen, extent = [], driver.Extent3D_v1()
    library.on_call(lambda call: seen.extend(call.items(9, ctypes.c_size_t, 1)))
    driver.launch_kernel(1, 1, 1, 1, 1, 1, 1, 0, 0, ((extent,), (None,)), 0)
    assert seen == [extent.ptr]


def test_a_tensor_map_is_aligned_wherever_it_is_made():
    class Derived(driver.TensorMap):
        pass

    assert {made.ptr % 64 for _ in range(8) for made in (driver.TensorMap(), Derived())} == {0}


def test_nvrtc_compiles_with_headers_and_reports_errors():
    program = nvrtc.create_program('#include "add.h"', "add.cu", [ADD_ONE], ["add.h"])
    nvrtc.compile_program(program, ["-arch=sm_80"])
    assert nvrtc.get_cubin(program).startswith(b"\x7fELF") and nvrtc.get_ptx(program).endswith(b"\0")
    assert nvrtc.destroy_program(program) is None
    program = nvrtc.create_program(b"not C++", b"broken.cu")
    with pytest.raises(nvrtc.CompilationError):
        nvrtc.compile_program(program)
    assert b"broken.cu" in nvrtc.get_program_log(program)
    nvrtc.destroy_program(program)
    assert 80 in nvrtc.get_supported_archs()
