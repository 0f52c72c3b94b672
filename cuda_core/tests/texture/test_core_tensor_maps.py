"""Tensor maps, through real copies by the tensor memory accelerator."""

import ctypes
import gc

import numpy as np
import pytest
import simulator

from cuda.bindings import driver
from cuda.core import LaunchConfig, TensorMapDescriptor, TensorMapDescriptorOptions, launch
from cuda.core._tensor_map import TensorMapDataType, TensorMapOOBFill, TensorMapSwizzle
from cuda.core._utils.cuda_utils import CUDAError
from cuda.core.utils import StridedMemoryView

gpu, ours_only = pytest.mark.gpu, pytest.mark.ours_only
MATRIX = np.arange(32 * 64, dtype=np.float32).reshape(32, 64)
# A copy of the wrong size would never complete, so the wait gives up.
FETCH = r"""(const __grid_constant__ Map map, char* out) {
    __shared__ alignas(1024) char tile[SIZE];
    __shared__ unsigned long long barrier;
    unsigned arrived = __cvta_generic_to_shared(&barrier), to = __cvta_generic_to_shared(tile);
    asm volatile("{ .reg .pred done; mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
        "mbarrier.arrive.expect_tx.shared.b64 _, [%0], SIZE;"
        "cp.async.bulk.tensor.FORM.mbarrier::complete_tx::bytes [%1], [%2, {AT}], [%0] EXTRA;"
        ".reg .u32 n; mov.u32 n, 0; again: add.u32 n, n, 1; setp.gt.u32 done, n, 100000; @done trap;"
        "mbarrier.try_wait.parity.shared.b64 done, [%0], 0, 10000; @!done bra again; }"
        :: "r"(arrived), "r"(to), "l"(&map) : "memory");
    for (int i = 0; i < SIZE; i++) out[i] = tile[i];
}"""


def compute_major():
    return driver.cuDeviceGetAttribute(driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0)[1]


@pytest.fixture
def upload(device, stream):
    """Makes a view of a copy on the device."""
    if compute_major() < 9:
        pytest.skip("this GPU has no tensor memory accelerator")

    def copy(values, shape=None, strides=None):
        buffer = device.allocate(values.nbytes, stream=stream)
        stream.sync()
        driver.cuMemcpyHtoD(int(buffer.handle), values.ctypes.data, values.nbytes)
        device.sync()
        return StridedMemoryView.from_buffer(buffer, shape or values.shape, strides, dtype=values.dtype)

    return copy


@pytest.fixture
def queue_fetch(build, pinned):
    """Queues a copy of the tile that starts at `corner`, and returns where it will be."""

    def queue(stream, tensor_map, corner, shape, dtype=np.float32, mode="tile", extra=""):
        out = pinned(int(np.prod(shape)), dtype).reshape(shape)
        form = f"{len(corner)}d.shared::cluster.global.{mode}"
        source = FETCH.replace("SIZE", str(out.nbytes)).replace("FORM", form)
        source = source.replace("AT", ", ".join(map(str, corner[::-1]))).replace("EXTRA", extra)
        kernel = build(source, "struct alignas(64) Map { char opaque[128]; };")
        launch(stream, LaunchConfig(grid=1, block=1), kernel, tensor_map, out.ctypes.data)
        return out, kernel

    return queue


@pytest.fixture
def fetch(queue_fetch, stream):
    def run(*arguments, **options):
        out, _kernel = queue_fetch(stream, *arguments, **options)
        stream.sync()
        return out

    return run


def arrived(tile, expected):
    """The simulated driver copies no tile, but fails the test unless the memory behind the map is alive."""
    return simulator.is_active() or np.array_equal(tile, expected)


def test_options_are_checked():
    options = TensorMapDescriptorOptions([4], element_strides=[1], data_type="float32")
    assert (options.box_dim, options.element_strides, options.data_type) == ((4,), (1,), np.float32)
    for field, value in (("box_dim", 4), ("swizzle", 1), ("data_type", 7)):
        with pytest.raises(TypeError, match=field):
            TensorMapDescriptorOptions(**{"box_dim": (4,), field: value})
    with pytest.raises(RuntimeError, match="as_tensor_map"):
        TensorMapDescriptor()


def test_arguments_are_checked():
    view = StridedMemoryView.from_any_interface(MATRIX, -1)
    with pytest.raises(TypeError, match="box_dim is required"):
        view.as_tensor_map()
    with pytest.raises(TypeError, match="not both"):
        view.as_tensor_map((4, 4), options=TensorMapDescriptorOptions((4, 4)))
    with pytest.raises(ValueError, match="device-accessible"):
        view.as_tensor_map(options={"box_dim": (4, 4)})


@ours_only
def test_the_enums_have_the_drivers_values():
    for member in TensorMapDataType:
        assert member == driver.CUtensorMapDataType[f"CU_TENSOR_MAP_DATA_TYPE_{member.name}"]


@gpu
@pytest.mark.parametrize(
    ("dtype", "shape", "box"),
    [
        ("uint8", (256,), (32,)),
        ("float16", (8, 32), (2, 8)),
        ("int32", (4, 6, 8), (2, 3, 4)),
        ("float64", (2, 3, 4, 5, 6), (1, 1, 2, 2, 2)),
        pytest.param("int16", (8, 32), (2, 8), marks=ours_only),
    ],
)
def test_a_tile_arrives(device, upload, fetch, dtype, shape, box):
    values = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    tensor_map = upload(values).as_tensor_map(options=TensorMapDescriptorOptions(box))
    assert tensor_map.device == device
    assert np.array_equal(fetch(tensor_map, box, box, dtype), values[tuple(slice(n, 2 * n) for n in box)])


@gpu
def test_strides_and_edges(upload, fetch):
    part = upload(MATRIX, (16, 10), (128, 1))
    expected = np.zeros((2, 8), np.float32)
    expected[0, :6] = MATRIX[30, 4:10]
    assert np.array_equal(fetch(part.as_tensor_map((2, 8)), (15, 4), (2, 8)), expected)
    with_nan = part.as_tensor_map((2, 8), oob_fill=TensorMapOOBFill.NAN_REQUEST_ZERO_FMA)
    assert np.array_equal(np.isnan(fetch(with_nan, (15, 4), (2, 8))), expected == 0)
    stepping = upload(MATRIX).as_tensor_map((8, 4), element_strides=(2, 1))
    assert np.array_equal(fetch(stepping, (0, 0), (4, 4)), MATRIX[:8:2, :4])


@gpu
def test_swizzling(upload, fetch):
    tile = fetch(upload(MATRIX).as_tensor_map((8, 32), swizzle=TensorMapSwizzle.SWIZZLE_128B), (0, 0), (8, 8, 4))
    for row in range(8):
        assert np.array_equal(tile[row, np.arange(8) ^ row].ravel(), MATRIX[row, :32])


@gpu
def test_im2col(upload, fetch):
    images = MATRIX.reshape(2, 16, 8, 8)
    tensor_map = TensorMapDescriptor._from_im2col(upload(images), (0, 0), (0, -2), 8, 12)
    column = fetch(tensor_map, (1, 0, 0, 0), (2, 6, 8), mode="im2col", extra=", {1, 0}")
    assert np.array_equal(column, images[1, :2, 1:7])


@ours_only
def test_wide_im2col_is_what_the_driver_makes(upload):
    if driver.cuDriverGetVersion()[1] < 12080:
        pytest.skip("this driver has no wide im2col")
    view = upload(MATRIX.reshape(2, 32, 32))
    status, direct = driver.cuTensorMapEncodeIm2colWide(
        7, 3, view.ptr, (32, 32, 2), (128, 4096), -1, 0, 32, 8, (1, 1, 1), 0, 0, 3, 0, 0
    )
    if status:
        with pytest.raises(CUDAError, match=status.name):
            TensorMapDescriptor._from_im2col_wide(view, -1, 0, 32, 8)
    else:
        tensor_map = TensorMapDescriptor._from_im2col_wide(view, -1, 0, 32, 8)
        assert bytes(tensor_map._kernel_argument()) == ctypes.string_at(direct.getPtr(), 128)


def test_replacing_the_address(upload, fetch):
    tensor_map = upload(MATRIX).as_tensor_map((2, 4))
    tensor_map.replace_address(upload(-MATRIX))
    gc.collect()
    other = upload(MATRIX + 1)
    assert arrived(fetch(tensor_map, (1, 4), (2, 4)), -MATRIX[1:3, 4:8])
    tensor_map.replace_address(other.exporting_obj)
    assert arrived(fetch(tensor_map, (1, 4), (2, 4)), MATRIX[1:3, 4:8] + 1)
    with pytest.raises(ValueError, match="device-accessible"):
        tensor_map.replace_address(MATRIX)


@ours_only
@pytest.mark.parametrize("is_replaced", [False, True], ids=["dropped", "replaced"])
def test_a_graph_keeps_the_array_it_captured(device, stream, upload, queue_fetch, is_replaced):
    tensor_map, builder = upload(MATRIX).as_tensor_map((2, 4)), device.create_graph_builder()
    out, _ = queue_fetch(builder.begin_building("relaxed"), tensor_map, (0, 0), (2, 4))
    graph = builder.end_building().complete()
    if is_replaced:
        tensor_map.replace_address(upload(-MATRIX))
    del builder, tensor_map
    gc.collect()
    other = upload(MATRIX + 1)
    graph.launch(stream)
    stream.sync()
    assert arrived(out, MATRIX[:2, :4]) and other.shape == MATRIX.shape


@ours_only
@pytest.mark.parametrize(
    ("layout", "options", "cause"),
    [
        ((), {"box_dim": (4,)}, "box_dim must have 2"),
        ((), {"box_dim": (257, 4)}, r"box_dim\[0\]"),
        ((), {"box_dim": (4, 3)}, "multiple of 16 bytes"),
        ((), {"box_dim": (4, 16), "swizzle": TensorMapSwizzle.SWIZZLE_32B}, "at most 32"),
        ((), {"element_strides": (9, 1)}, "element_strides"),
        ((), {"data_type": np.complex64}, "Unsupported dtype"),
        ((), {"data_type": np.int32, "oob_fill": TensorMapOOBFill.NAN_REQUEST_ZERO_FMA}, "oob_fill"),
        (((8, 8), (1, 8)), {}, "last axis"),
        (((8, 5),), {}, "axis 0"),
        (((2,) * 6,), {}, "rank"),
    ],
)
def test_the_broken_rule_is_named(upload, layout, options, cause):
    with pytest.raises(ValueError, match=cause):
        upload(MATRIX, *layout).as_tensor_map(**{"box_dim": (4, 4), **options})


@gpu
@ours_only
def test_sizes_at_the_margin(upload, fetch):
    tensor_map = upload(MATRIX, (1, 5)).as_tensor_map((1, 4))
    assert fetch(tensor_map, (0, 4), (4,)).tolist() == [4, 0, 0, 0]
    with pytest.raises(ValueError, match="spans 16 bytes"):
        tensor_map.replace_address(upload(MATRIX[0, :4]))
