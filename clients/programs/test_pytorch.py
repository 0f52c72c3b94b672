import numpy as np
import pytest
import torch

from cuda import pathfinder
from cuda.bindings import driver, runtime
from cuda.core import Buffer, DeviceMemoryResource, LegacyPinnedMemoryResource, Stream
from cuda.core.utils import StridedMemoryView


def test_pathfinder_takes_the_runtime_that_torch_loaded():
    loaded = pathfinder.load_nvidia_dynamic_lib("cudart")
    assert loaded.was_already_loaded_from_elsewhere
    assert runtime.getLocalRuntimeVersion() == (0, 1000 * int(torch.version.cuda.split(".")[0]))


def test_a_view_of_a_host_tensor():
    tensor = torch.arange(24, dtype=torch.int16).reshape(4, 6)[1:, ::2]
    view = StridedMemoryView.from_any_interface(tensor, stream_ptr=-1)
    assert (view.ptr, view.shape, view.strides, view.dtype) == (tensor.data_ptr(), (3, 3), (6, 2), np.int16)


@pytest.mark.gpu
def test_both_see_one_device_and_context(device):
    tensor = torch.zeros(1, device="cuda")
    properties = torch.cuda.get_device_properties(0)
    assert (device.name, device.uuid) == (properties.name, str(properties.uuid))
    attribute = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_CONTEXT
    assert int(driver.cuPointerGetAttribute(attribute, tensor.data_ptr())[1]) == int(device.context.handle)


@pytest.mark.gpu
def test_a_kernel_runs_on_torchs_stream(device, add_late):
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        tensor = torch.arange(32, dtype=torch.int32, device="cuda")
        add_late(device.create_stream(stream), tensor.data_ptr(), 5)
        assert (tensor * 2).tolist() == list(range(10, 74, 2))


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["device", "pinned"])
def test_torch_uses_a_buffer_and_a_stream(device, add_late, kind):
    stream = device.create_stream()
    resource = DeviceMemoryResource(device) if kind == "device" else LegacyPinnedMemoryResource()
    buffer = resource.allocate(128, stream=stream)
    stream.sync()
    with torch.cuda.stream(torch.cuda.ExternalStream(int(stream.handle))):
        # PyTorch refuses DLPack's device type for pinned memory.
        tensor = torch.from_dlpack(buffer) if kind == "device" else torch.from_numpy(np.from_dlpack(buffer))
        tensor = tensor.view(torch.int32)
        tensor.fill_(3)
        add_late(stream, buffer, 4)
        torch.cuda.current_stream().synchronize()
        assert (tensor.data_ptr(), tensor.tolist()) == (int(buffer.handle), [7] * 32)


@pytest.mark.gpu
def test_a_view_waits_for_torchs_stream(device, add_late):
    consumer = device.create_stream()
    host = LegacyPinnedMemoryResource().allocate(128)
    with torch.cuda.stream(producer := torch.cuda.Stream()):
        tensor = torch.zeros(32, dtype=torch.int32, device="cuda")
        add_late(Stream.from_handle(producer.cuda_stream), tensor.data_ptr(), 9)
        view = StridedMemoryView.from_dlpack(tensor, stream_ptr=int(consumer.handle))
    Buffer.from_handle(view.ptr, 128, owner=tensor).copy_to(host, stream=consumer)
    consumer.sync()
    assert np.from_dlpack(host).view(np.int32).tolist() == [9] * 32


@pytest.mark.gpu
def test_a_view_goes_back_to_torch(device):
    tensor = torch.arange(24.0, device="cuda").reshape(4, 6).T[1:]
    again = torch.from_dlpack(StridedMemoryView.from_dlpack(tensor, stream_ptr=-1))
    assert (again.data_ptr(), again.stride(), again.tolist()) == (tensor.data_ptr(), (1, 6), tensor.tolist())


@pytest.mark.gpu
def test_torch_captures_a_launch_and_the_bindings_read_its_graph(device, add_late):
    tensor = torch.zeros(32, dtype=torch.int32, device="cuda")
    graph = torch.cuda.CUDAGraph(keep_graph=True)
    with torch.cuda.graph(graph):
        add_late(Stream.from_handle(torch.cuda.current_stream().cuda_stream), tensor.data_ptr(), 1)
        tensor *= 2
    handle = runtime.cudaGraph_t(init_value=graph.raw_cuda_graph())
    count = runtime.cudaGraphGetNodes(handle)[2]
    nodes = runtime.cudaGraphGetNodes(handle, count)[1]
    kernel_node = runtime.cudaGraphNodeType.cudaGraphNodeTypeKernel
    assert [runtime.cudaGraphNodeGetType(node) for node in nodes] == [(0, kernel_node)] * 2
    graph.replay()
    graph.replay()
    assert tensor.tolist() == [6] * 32


@pytest.mark.gpu
def test_a_graph_builder_captures_torch(device):
    tensor = torch.ones(32, device="cuda")
    tensor *= 3
    torch.cuda.synchronize()
    builder = device.create_graph_builder().begin_building()
    with torch.cuda.stream(torch.cuda.ExternalStream(int(builder.stream.handle))):
        tensor *= 3
    graph, stream = builder.end_building().complete(), device.create_stream()
    graph.launch(stream)
    graph.launch(stream)
    stream.sync()
    assert tensor.tolist() == [27] * 32
