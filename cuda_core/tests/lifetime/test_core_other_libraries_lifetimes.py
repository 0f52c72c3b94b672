"""The same rules, with PyTorch's, CuPy's and JAX's own allocators and captures."""

import gc
import time

import pytest
from lifetime_support import ONE, eventually
from simulator.witnesses import compile_witnesses, witness

from cuda.core import Buffer, Stream, launch
from cuda.core.graph import GraphDefinition
from cuda.core.utils import StridedMemoryView

pytestmark = pytest.mark.gpu


@pytest.fixture
def torch(device):
    return pytest.importorskip("torch")


@pytest.fixture(params=["torch", "cupy", "jax"])
def full(request, device, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    library = pytest.importorskip("jax.numpy" if request.param == "jax" else request.param)
    place = {"device": "cuda"} if request.param == "torch" else {}
    return lambda value: library.full((1 << 16,), value, dtype=library.int32, **place)


def test_a_temporary_is_not_handed_out_again(device, stream, stall, cells, full):
    total, add_from = cells.take(), witness("add_from")
    full(0)
    stall(stream)
    launch(stream, ONE, add_from, total, full(7))
    squatters = [full(1000) for _ in range(4)]
    device.sync()
    assert cells[total] == 7, squatters


def test_a_temporary_goes_into_every_kind_of_graph(device, stream, cells, full, capture):
    total, add_from, arrays = cells.take(), witness("add_from"), [full(7), full(30)]
    with capture(stream) as graph:
        launch(stream, ONE, add_from, total, arrays.pop())
    definition = GraphDefinition().launch(ONE, add_from, total, arrays.pop()).graph
    squatters = [full(1000) for _ in range(4)]
    graph.launch(stream)
    definition.instantiate().launch(stream)
    device.sync()
    graph.close()
    assert cells[total] == 37, squatters


def test_an_array_can_be_viewed_with_no_ordering(full):
    assert StridedMemoryView.from_dlpack(full(7), -1).shape == (1 << 16,)


@pytest.mark.parametrize(
    "derive",
    [lambda tensor: StridedMemoryView.from_dlpack(tensor, 1), lambda tensor: Buffer.from_handle(0, 0, owner=tensor)],
)
def test_a_tensors_storage_outlives_rebinding(torch, derive):
    for wrap in torch.as_tensor, torch.as_tensor, torch.nn.Parameter:  # The first is the one that meets the type.
        tensor = wrap(torch.ones(1 << 20, device="cuda"))
        derived, held = derive(tensor), torch.cuda.memory_allocated()
        tensor.data = torch.ones(0, device="cuda")
        assert torch.cuda.memory_allocated() == held
        del derived
        assert torch.cuda.memory_allocated() == held - (4 << 20)


def test_a_pytorch_graph_keeps_our_code_and_memory_until_it_goes(torch, device, stream, cells, pool):
    total, graph, add_from = cells.take(), torch.cuda.CUDAGraph(), compile_witnesses().get_kernel("witness_add_from")
    buffer = pool.allocate(4, stream=stream)
    buffer.fill(1, stream=stream)
    launch(stream, ONE, add_from, cells.take(), buffer)
    with torch.cuda.graph(graph):
        current = Stream.from_handle(torch.cuda.current_stream().cuda_stream)
        launch(current, ONE, add_from, total, buffer)
        launch(current, ONE, add_from, total, torch.full((4,), 6, dtype=torch.int32, device="cuda"))
    del add_from, buffer
    gc.collect()
    device.sync()
    graph.replay()
    device.sync()
    assert cells[total] == 0x01010101 + 6 and pool.attributes.used_mem_current
    del graph
    assert eventually(lambda: not pool.attributes.used_mem_current)


def test_large_temporaries_do_not_fill_the_device(torch, device, stream, stall):
    size, count = torch.cuda.mem_get_info()[1] // 64, witness("count")
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    stall(stream)
    for _ in range(100):
        launch(stream, ONE, count, torch.empty(size, dtype=torch.uint8, device="cuda")[:4])
    torch.cuda.synchronize()
    assert torch.cuda.max_memory_allocated() - before <= 11 * size
    for _ in range(100):  # With no call of ours, and no garbage collection.
        time.sleep(0.002)
    assert torch.cuda.memory_allocated() == before
    torch.cuda.empty_cache()
