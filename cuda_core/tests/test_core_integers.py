"""Every integer argument takes the same values, and refuses the same values with the same errors."""

import numpy
import pytest

from cuda.core import (
    Buffer,
    CachingMemoryResource,
    DeviceMemoryResource,
    Host,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    ProgramOptions,
    VirtualMemoryResource,
    checkpoint,
    pack_host_copy_args,
)
from cuda.core.graph import GraphDefinition
from cuda.core.texture import OpaqueArrayOptions
from cuda.core.utils import StridedMemoryView

pytestmark = pytest.mark.ours_only


def threshold(value):
    attributes = DeviceMemoryResource(0, {}).attributes
    attributes.release_threshold = value
    return attributes.release_threshold


def forks(stream, count):
    with stream.create_graph_builder().begin_building() as builder:
        builders = builder.split(count)
        builder.join(*builders)
    return len(builders)


def view(stream, **layout):
    return StridedMemoryView.from_buffer(stream.device.allocate(64, stream=stream), **layout)


# For the name of each argument, a call that gives the value back.
CALLS = [
    ("grid", lambda stream, value: LaunchConfig(grid=value, block=1).grid[0]),
    ("block", lambda stream, value: LaunchConfig(grid=1, block=(1, value)).block[1]),
    ("shmem_size", lambda stream, value: LaunchConfig(grid=1, block=1, shmem_size=value).shmem_size),
    ("size", lambda stream, value: stream.device.allocate(value, stream=stream).size),
    ("size", lambda stream, value: LegacyPinnedMemoryResource().allocate(value).size),
    ("size", lambda stream, value: VirtualMemoryResource(0).allocate(value).size and 4),
    ("size", lambda stream, value: Buffer.from_handle(0, value).size),
    ("max_size", lambda stream, value: DeviceMemoryResource(0, {"max_size": value}) and 4),
    ("release_threshold", lambda stream, value: threshold(value)),
    (
        "max_cached_bytes",
        lambda stream, value: CachingMemoryResource(DeviceMemoryResource(0), max_cached_bytes=value).max_cached_bytes,
    ),
    ("numa_id", lambda stream, value: Host(value).numa_id),
    ("shape", lambda stream, value: view(stream, shape=(value,), dtype="u1").shape[0]),
    ("itemsize", lambda stream, value: view(stream, shape=(1,), itemsize=value)._layout.itemsize),
    ("shape", lambda stream, value: OpaqueArrayOptions((value,), "uint8", 1).shape[0]),
    ("num_channels", lambda stream, value: OpaqueArrayOptions((1,), "uint8", value).num_channels),
    ("width", lambda stream, value: GraphDefinition().memset(stream.device.allocate(8, stream=stream), 0, value).width),
    ("count", forks),
    ("nbytes", lambda stream, value: pack_host_copy_args(bytearray(8), b"12345678", value)[16]),
    ("pid", lambda stream, value: checkpoint.Process(value).pid),
]
each_call = pytest.mark.parametrize(("name", "call"), CALLS, ids=[name for name, _ in CALLS])


@each_call
def test_a_whole_number_of_any_type_is_an_integer(stream, name, call):
    for value in 4, 4.0, numpy.int8(4), numpy.uint64(4), numpy.float32(4), numpy.array(4):
        result = call(stream, value)
        assert (type(result), result) == (int, 4)


@each_call
def test_a_refusal_names_the_argument_and_has_both_of_its_usual_classes(stream, name, call):
    for value in 4.5, float("nan"), float("inf"), "4", 4j:
        with pytest.raises(TypeError, match=f"{name}.* must be an integer") as refusal:
            call(stream, value)
        assert isinstance(refusal.value, ValueError)
    for value in -1, -1.0, 2**64:
        with pytest.raises(OverflowError, match=f"{name}.* must be") as refusal:
            call(stream, value)
        assert isinstance(refusal.value, ValueError)


def test_a_compiler_option_takes_a_whole_float():
    assert b"--maxrregcount=32" in ProgramOptions(arch="sm_90", max_register_count=64 / 2).as_bytes("nvrtc")
    with pytest.raises(TypeError, match="max_register_count"):
        ProgramOptions(arch="sm_90", max_register_count=32.5)
