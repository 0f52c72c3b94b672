"""Whatever is made from a buffer or an array keeps its memory, and no owner of a handle can be copied."""

import copy
import gc
import pickle

import numpy
import pytest
from lifetime_support import ONE, POISON, InterfaceArray, Poisoning, Storage, eventually
from simulator.witnesses import compile_witnesses, witness

from cuda.core import (
    Buffer,
    CachingMemoryResource,
    DeviceMemoryResource,
    Linker,
    Program,
    VirtualMemoryResource,
    pack_host_copy_args,
)
from cuda.core.graph import GraphDefinition
from cuda.core.utils import StridedMemoryView

DERIVED = {
    "frombuffer": lambda buffer: numpy.frombuffer(buffer, "i4"),
    "asarray": numpy.asarray,
    "ndarray of a memoryview": lambda buffer: numpy.ndarray(1, "i4", memoryview(buffer)),
    "from_dlpack": numpy.from_dlpack,
    "capsule": lambda buffer: buffer.__dlpack__(),
    "memoryview": memoryview,
    "view": lambda buffer: StridedMemoryView.from_any_interface(buffer, -1),
    "view of a view": lambda buffer: StridedMemoryView.from_buffer(buffer, (1,), dtype="i4").view(dtype="f4"),
    "owner": lambda buffer: Buffer.from_handle(buffer.handle, 4, owner=buffer),
    "owner in a tuple": lambda buffer: Buffer.from_handle(buffer.handle, 4, owner=("name", buffer)),
    "node's owner": lambda buffer: GraphDefinition().memset(buffer.handle, 0, 4, dst_owner=[buffer]),
    "host copy": lambda buffer: pack_host_copy_args(bytearray(4), buffer, 4),
}


@pytest.mark.parametrize("kind", DERIVED)
def test_memory_outlives_its_closed_buffer(stream, cells, kind):
    resource = Poisoning(cells)
    with resource.allocate(4, stream=stream) as buffer:
        derived = DERIVED[kind](buffer)
    gc.collect()
    assert not resource.freed
    del derived
    assert eventually(lambda: len(resource.freed) == 1)


def test_memory_outlives_close_for_an_array_that_keeps_only_the_buffer(stream, cells):
    resource = Poisoning(cells)
    with resource.allocate(4, stream=stream) as buffer:
        array = numpy.ndarray(1, "i4", buffer)
    del buffer
    assert array[0] == 7
    del array
    assert len(resource.freed) == 1


class Tensor(InterfaceArray):
    """Like PyTorch's, it can be given other memory."""

    def untyped_storage(self):
        return self.storage


@pytest.mark.parametrize(
    "derive",
    [
        lambda tensor: StridedMemoryView.from_any_interface(tensor, -1).view(dtype="f4"),
        lambda tensor: Buffer.from_handle(tensor.storage.address, 4, owner=tensor),
        lambda tensor: GraphDefinition().launch(ONE, witness("count"), tensor),
        lambda tensor: GraphDefinition().memset(tensor.storage.address, 0, 4, dst_owner=tensor),
    ],
)
def test_memory_outlives_a_tensor_that_is_given_other_memory(device, cells, derive):
    address = cells.take(7)
    tensor = Tensor(address)
    derived = derive(tensor)
    tensor.storage = Storage(cells.take())
    assert cells[address] == 7
    del derived
    assert eventually(lambda: cells[address] == POISON)


def test_a_pools_attributes_outlive_close(stream, pool):
    attributes = pool.attributes
    pool.allocate(512, stream=stream)
    stream.sync()
    pool.close()
    assert attributes.used_mem_high >= 512


def shared_pool(device):
    return DeviceMemoryResource(device, {"max_size": 1 << 25, "ipc_enabled": True})


def compiled(source, kind):
    program = Program(source, kind, {"arch": "sm_90"})
    program.compile("cubin")
    return program


OWNERS = {
    "program": lambda device, stream: compiled("__global__ void k() {}", "c++"),
    "linker": lambda device, stream: Linker(compile_witnesses(), options={"arch": f"sm_{device.arch}"}),
    "stream": lambda device, stream: stream,
    "event": lambda device, stream: device.create_event(),
    "shared event": lambda device, stream: device.create_event({"ipc_enabled": True}),
    "buffer": lambda device, stream: device.allocate(4, stream=stream),
    "shared buffer": lambda device, stream: shared_pool(device).allocate(4, stream=stream),
    "virtual buffer": lambda device, stream: VirtualMemoryResource(device).allocate(4),
    "pool": lambda device, stream: DeviceMemoryResource(device, {}),
    "file": lambda device, stream: shared_pool(device).allocation_handle,
    "cache": lambda device, stream: CachingMemoryResource(device.memory_resource),
    "array": lambda device, stream: device.create_opaque_array({"shape": (4,), "format": "uint8", "num_channels": 1}),
    "builder": lambda device, stream: device.create_graph_builder(),
    "definition": lambda device, stream: GraphDefinition(),
    "graph": lambda device, stream: GraphDefinition().instantiate(),
}


@pytest.mark.parametrize("kind", OWNERS)
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_an_owner_cannot_be_copied(device, stream, kind, duplicate):
    with pytest.raises(TypeError, match=r"copied|pickle"):
        duplicate(OWNERS[kind](device, stream))


def test_what_an_export_keeps_cannot_be_copied_either(stream, cells):
    keeper = memoryview(Poisoning(cells).allocate(4, stream=stream)).obj
    for duplicate in copy.copy, pickle.dumps:
        with pytest.raises(TypeError, match="owns a handle"):
            duplicate(keeper)
