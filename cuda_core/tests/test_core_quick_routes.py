"""The shortcuts for the commonest arguments and arrays give what the general routes give."""

import ctypes
import inspect
import pickle
import weakref

import numpy
import pytest
from simulator.witnesses import echo_kernel

from cuda.core import LEGACY_DEFAULT_STREAM, LaunchConfig, launch
from cuda.core.utils import StridedMemoryView

pytestmark = pytest.mark.ours_only


def describe(view):
    return view.ptr, view.shape, view.strides, view.dtype, view.device_id, view.readonly, view.__dlpack_device__()


def test_launch_is_an_ordinary_function():
    assert str(inspect.signature(launch)) == "(stream, config, kernel, *kernel_args)"
    assert (launch.__name__, pickle.loads(pickle.dumps(launch))) == ("launch", launch)
    with pytest.raises(TypeError, match="3 positional arguments"):
        launch(LEGACY_DEFAULT_STREAM)
    with pytest.raises(TypeError, match="kernel must be a Kernel, not int"):
        launch(LEGACY_DEFAULT_STREAM, kernel=1, config=None)


@pytest.mark.parametrize("axes", [1, 6, 7, 20])
def test_a_view_keeps_the_layout_that_it_was_given(axes):
    array = numpy.zeros([1] * (axes - 1) + [5], "f4")

    class Producer:
        """Changes the exported shape afterwards, as PyTorch's in-place methods do."""

        __dlpack_device__ = array.__dlpack_device__
        capsule = array.__dlpack__()

        def __dlpack__(self, stream):
            return self.capsule

    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(Producer.capsule, b"dltensor")
    view = StridedMemoryView.from_dlpack(Producer())
    ctypes.POINTER(ctypes.c_int64).from_address(tensor + 24)[axes - 1] = 99
    assert view.shape == array.shape


def test_an_array_of_cupy_12_is_ordered_by_its_own_export(run_python):
    """That version's `get_current_stream` takes no device."""
    source = """
        import sys, types, numpy
        from cuda.core.utils import StridedMemoryView

        class ndarray:
            shape, strides, dtype = (3,), (8,), numpy.dtype("f8")
            data = types.SimpleNamespace(ptr=8, device_id=0)

            def __dlpack_device__(self):
                return 2, 0

            def __dlpack__(self, stream):
                print(stream)
                return numpy.zeros(3).__dlpack__()

        cuda = types.SimpleNamespace(get_current_stream=lambda: None)
        sys.modules["cupy"] = types.SimpleNamespace(__version__="12.3.0", ndarray=ndarray, cuda=cuda)
        for stream in 16, 32:
            StridedMemoryView.from_dlpack(ndarray(), stream)
    """
    assert run_python(source).split() == ["16", "32"]


@pytest.mark.parametrize("dtype", ["f4", "i4", "u4", "f8", "i8", "u8", "i2"])
def test_a_numpy_scalar_arrives_whole(stream, pinned, dtype):
    value, out = numpy.frombuffer(bytes(range(1, 9)), dtype)[0], pinned(1, dtype)
    name = {2: "short", 4: "int", 8: "long long"}[value.itemsize]
    kernel = echo_kernel(name)
    for _ in range(2):  # The first call is the one that meets the type.
        out[0] = 0
        launch(stream, LaunchConfig(grid=1, block=1), kernel, 0, value, out)
        stream.sync()
        assert out.tobytes() == value.tobytes()


@pytest.mark.gpu
def test_a_cupy_array_is_described_as_by_dlpack(device):
    cupy = pytest.importorskip("cupy")
    whole = cupy.zeros((4, 6), "f4")
    managed = cupy.ndarray((4,), "i2", cupy.cuda.MemoryPool(cupy.cuda.malloc_managed).malloc(8))

    class Wrapper:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    for array in whole, whole.T, whole[1:, ::2], whole[:1], whole[0, 0], whole[:0], cupy.zeros(3, "?"), managed:
        quick, general = (StridedMemoryView.from_dlpack(each, -1) for each in (array, Wrapper(array)))
        assert describe(quick) == describe(general)
    # CuPy 14's own export turns a negative stride into a huge one.
    assert StridedMemoryView.from_dlpack(whole[:, ::-2], -1).strides == (6, -2)
    view = StridedMemoryView.from_dlpack(whole, -1)
    whole.shape = (24,)
    assert view.shape == (4, 6)


@pytest.mark.gpu
def test_a_view_keeps_a_tensor_and_its_shape(device):
    torch = pytest.importorskip("torch")
    for _ in range(2):  # The first call is the one that meets the type.
        tensor = torch.zeros(4, 6, device="cuda")
        view, alive = StridedMemoryView.from_dlpack(tensor, -1), weakref.ref(tensor)
        tensor.t_()
        del tensor
        part = view.view(dtype="i4")
        del view
        assert (part.shape, part.strides, part.ptr) == ((4, 6), (6, 1), alive().data_ptr())


def test_a_kernel_outlives_a_reset_and_runs_under_any_current_context(device, run_python):
    source = """
        import ctypes
        from cuda.bindings import driver
        from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, compile_kernel, launch

        device = Device()
        device.set_current()
        source = 'extern "C" __global__ void witness_count(int* total) { ++*total; }'
        kernel = compile_kernel(source, "witness_count", cache=False)
        for _ in range(3):
            device.set_current()
            with device.create_stream() as stream, LegacyPinnedMemoryResource().allocate(4) as total:
                total.fill(0, stream=stream)
                for context in device.context.handle, device.context.handle, None:
                    driver.cuCtxSetCurrent(context)
                    launch(stream, LaunchConfig(grid=1, block=1), kernel, total)
                stream.sync()
                print(ctypes.c_int.from_address(total.handle).value)
            assert driver.cuDevicePrimaryCtxReset(0) == driver.cuDevicePrimaryCtxRetain(0)[:1] == (0,)
    """
    assert run_python(source).split() == ["3"] * 3


def test_an_attribute_set_after_a_launch_counts(device, build, stream):
    from cuda.bindings import driver

    kernel = build("() {}")
    launch(stream, LaunchConfig(grid=1, block=1), kernel)
    limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    assert driver.cuKernelSetAttribute(limit, 60_000, kernel.handle, device.device_id) == (0,)
    launch(stream, LaunchConfig(grid=1, block=1, shmem_size=60_000), kernel)
    stream.sync()
