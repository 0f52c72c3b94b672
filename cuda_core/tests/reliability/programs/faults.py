"""Running out of memory, using a great deal of it, and losing the context."""

import gc
import warnings

import kit
import specimens

import cuda.core as core
from cuda.bindings import driver


def raised(kind, call):
    try:
        call()
    except kind as error:
        return error
    raise AssertionError(f"{getattr(call, '__code__', call)} did not raise {kind.__name__}")


def asking_too_much():
    """No request here takes the memory that other tests need."""
    device, stream = kit.start()
    limit = 1 << 26
    requests = [
        (core.DeviceMemoryResource(device, {"max_size": limit}), 4 * limit),
        (core.CachingMemoryResource(core.DeviceMemoryResource(device, {"max_size": limit})), 4 * limit),
        (core.PinnedMemoryResource({"max_size": limit}), 4 * limit),
        (core.LegacyPinnedMemoryResource(), 1 << 50),
        (core.VirtualMemoryResource(device), 1 << 42),
    ]
    for resource, size in requests:
        kept = resource.allocate(4, stream=stream)
        kept.fill(7, stream=stream)
        error = raised(core.CUDAOutOfMemoryError, lambda: resource.allocate(size, stream=stream))  # noqa: B023
        assert isinstance(error, MemoryError) and "restart" not in str(error)
        if isinstance(resource, core.VirtualMemoryResource):
            raised(core.CUDAOutOfMemoryError, lambda: resource.modify_allocation(kept, size))  # noqa: B023
        host = core.LegacyPinnedMemoryResource().allocate(kept.size)
        kept.copy_to(resource.allocate(4, stream=stream), stream=stream).copy_to(host, stream=stream)
        stream.sync()
        assert bytes(host)[:4] == b"\7" * 4
        kit.assert_works(stream)


def filling_the_device():
    device, stream = kit.start()
    pool, virtual = core.DeviceMemoryResource(device), core.VirtualMemoryResource(device)
    cell, total = kit.counter()
    count = kit.kernel()
    kit.launch(stream, count, cell)
    free = driver.cuMemGetInfo()[1]
    makers = [
        lambda: pool.allocate(free // 16, stream=stream),
        lambda: virtual.allocate(free // 16, stream=stream),
        lambda: device.create_opaque_array({"shape": (16384, 16384), "format": "float32", "num_channels": 4}),
    ]
    for make in makers:
        held = []
        raised(core.CUDAOutOfMemoryError, lambda: held.extend(make() for _ in range(10_000)))  # noqa: B023
        assert held
        kit.launch(stream, count, cell)
        held.pop().close()
        make()
        held.clear()
        stream.sync()
        pool.trim()
        assert driver.cuMemGetInfo()[1] > 0.99 * free
    assert total.value == 1 + len(makers)


def losing_the_context(cleanup):
    made = specimens.make()
    device, stream, count = made.device, made.stream, kit.kernel()
    makers = [
        device.create_stream,
        stream.record,
        lambda: device.allocate(64, stream=stream),
        lambda: made.caching.allocate(64, stream=device.create_stream()),
        lambda: made.legacy.allocate(64),
        lambda: device.create_opaque_array(kit.array_options()),
        lambda: kit.captured(device, lambda builder: kit.launch(builder, made.kernel, made.buffer)),
        lambda: made.virtual.allocate(64, stream=stream),
        lambda: kit.kernel("idle"),
    ]
    objects = [make() for make in makers for _ in range(50)]
    open_builder = device.create_graph_builder().begin_building()
    # Virtual memory and loading code need no context.
    later = [*makers[:-2], device.sync, made.event.sync, lambda: made.graph.launch(stream)]
    later += [lambda: kit.launch(stream, count, made.other), lambda: core.host_launch(stream, int)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kit.launch(stream, count, 16)
        for text in [str(raised(core.CUDAError, call)) for call in (stream.sync, *later)]:
            assert text.startswith("CUDA_ERROR_ILLEGAL_ADDRESS"), text
            assert "context is lost" in text and "restart the process" in text, text
        if cleanup == "exit":
            return locals()
        if cleanup == "close":
            for each in (*objects, *vars(made).values(), open_builder):
                getattr(each, "close", int)()
        objects.clear(), vars(made).clear()
        del open_builder
        gc.collect()
    assert [(each.category, "context is lost" in str(each.message)) for each in caught] == [(core.CUDAWarning, True)], [
        str(each.message) for each in caught[:5]
    ]


def beyond_32_bits():
    from cuda.core.utils import StridedMemoryView

    device, stream = kit.start()
    size, pool = (1 << 32) + 8, core.DeviceMemoryResource(device, {})
    source, target = pool.allocate(size, stream=stream), pool.allocate(size, stream=stream)
    host = core.LegacyPinnedMemoryResource().allocate(8)
    ends = StridedMemoryView.from_buffer(target, (2,), ((size - 4) // 4,), dtype="int32")
    for pattern in (b"a", b"bc", b"defg"):
        source.fill(pattern, stream=stream)
        source.copy_to(target, stream=stream)
        ends.copy_to(StridedMemoryView.from_buffer(host, (2,), dtype="int32"), stream)
        stream.sync()
        assert bytes(host) == pattern * (8 // len(pattern))
