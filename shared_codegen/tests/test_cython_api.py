import ctypes
import shutil

import pytest
from extensions import build_extension
from machine import MAJOR, has_driver

from cuda.bindings import driver
from cuda.pathfinder import DynamicLibNotFoundError


@pytest.fixture(scope="module", params=["c", "c++"])
def caller(request, tmp_path_factory):
    if request.param == "c++" and not shutil.which("c++"):
        pytest.skip("this machine has no C++ compiler")
    return build_extension("caller", request.param, tmp_path_factory.mktemp("caller"))


def test_calls_reach_the_real_libraries(caller):
    assert caller.versions() == (MAJOR, MAJOR, MAJOR, MAJOR, MAJOR, 2)
    assert caller.check_link_option(b"-arch=sm_80") and not caller.check_link_option(b"-nothing")


def test_structs_are_the_headers(caller, standin):
    @standin("driver").on_call
    def _(call):
        config = driver.CUlaunchConfig(call[0])
        assert (int(config.hStream), config.attrs[0].value.clusterDim.x) == (0x50, 2)

    assert caller.launch_in_clusters(driver.CUstream(0x50))
    assert caller.graphics_types() == (driver.sizeof(driver.CUeglFrame), 1, 7, 3)


@pytest.mark.skipif(has_driver(), reason="this machine has a driver")
def test_a_missing_library_raises_out_of_nogil_code(caller):
    with pytest.raises(DynamicLibNotFoundError):
        caller.launch_in_clusters(driver.CUstream())


def test_a_status_equal_to_the_error_value_is_only_a_status(caller, standin):
    standin("driver").on_call(lambda call: call.returns(driver.CUresult.CUDA_ERROR_NOT_FOUND))
    assert not caller.launch_in_clusters(driver.CUstream())


def test_the_compiler_libraries_need_no_header(tmp_path):
    module = build_extension("headerless_caller", "c", tmp_path, headers=False)
    assert module.describe_errors() == (b"NVVM_ERROR_INVALID_IR", b"internal error", 2)
    assert module.wide_constants() == (2**32 - 1, 2**64 - 1)


@pytest.mark.skipif(MAJOR != 12, reason="only CUDA 12 has these")
def test_the_deprecated_modules(tmp_path, standin):
    standin("driver").on_call(lambda call: call.write(0, ctypes.c_int(12090)))
    assert build_extension("legacy_caller", "c++" if shutil.which("c++") else "c", tmp_path).versions() == (
        12090,
        12,
        12,
    )


def test_a_callback_need_not_be_nogil(caller, standin):
    library = standin("driver")
    assert caller.queue_callbacks() == [call[1] for call in library.calls]


@pytest.mark.parametrize(
    ("name", "function"), [("driver", "cuStreamAddCallback"), ("runtime", "cudaStreamAddCallback")]
)
def test_a_stream_callback_need_not_take_the_gil(caller, standin, name, function):
    library = standin(name)
    getattr(library.module, function)(5, caller.address_of_stream_callback(), 77, 0)
    # ctypes releases the GIL around the call.
    ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_int, ctypes.c_size_t)(library.last[1])(5, 2, library.last[2])
    assert caller.called_with.pop() == (5, 2, 77, 1)
