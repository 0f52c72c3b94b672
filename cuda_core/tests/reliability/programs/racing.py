"""Threads that race to do something first, or to close what others use."""

import gc
import importlib
import itertools
import pkgutil
import random
import sys
import sysconfig
import threading
import time
import warnings
from types import SimpleNamespace

import kit

import cuda.core as core


def every_module():
    for package in ("cuda.pathfinder", "cuda.bindings", "cuda.core"):
        names = [each.name for each in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            warnings.simplefilter("ignore", DeprecationWarning)
            modules = [importlib.import_module(name) for name in names if not name.endswith(("__main__", "_windows"))]
        assert modules
    assert sysconfig.get_config_var("Py_GIL_DISABLED") and not sys._is_gil_enabled()


def first_imports(seed):
    """A thread that imports a module first holds its lock, and then waits for its package's."""
    packages = ["graph", "texture", "utils", "system", "_memory.virtual"]
    inside = ["graph._builder", "graph._memory", "texture._create", "texture._arrays", "_memory.virtual.descriptors"]

    def whole(name):
        module = importlib.import_module(f"cuda.core.{name}")
        return [getattr(module, each) for each in getattr(module, "__all__", ())]

    def dawdle(name, *_):
        if name.removeprefix("cuda.core.") in packages:
            time.sleep(0.3)

    sys.meta_path.insert(0, SimpleNamespace(find_spec=dawdle))
    calls = [lambda name=name: whole(name) for name in packages]
    calls += [lambda name=name: (time.sleep(0.1), whole(name)) for name in inside]
    calls += [lambda name=name: getattr(core, name) for name in core.__all__]
    random.Random(seed).shuffle(calls)
    kit.together(*calls)


def first_calls():
    def begin():
        device, stream = kit.start()
        return device, stream, device.context, device.allocate(4, stream=stream), device.create_graph_builder()

    devices, streams, contexts, *_ = zip(*kit.together(*[begin] * 8), strict=True)
    assert len(set(contexts)) == 1 and len(set(map(id, devices))) == len(set(streams)) == 8
    kit.start()
    buffer, total = kit.counter()
    for _ in range(10):
        code = core.ObjectCode.from_ptx(kit.PTX)
        kernels = kit.together(*[lambda code=code: code.get_kernel("witness_count")] * 8)
        assert len(set(kernels)) == 1
        # The first launch reads the layout of the parameters.
        kit.together(*[lambda s=stream, k=kernels[0]: (kit.launch(s, k, buffer), s.sync()) for stream in streams])
    assert total.value == 80
    event = core.Device().create_event({"ipc_enabled": True})
    assert len(set(kit.together(*[lambda: event.ipc_descriptor] * 8))) == 1


def first_compiles():
    from cuda.core.utils import FileStreamProgramCache, InMemoryProgramCache

    def compile_with(cache):
        return core.Program(kit.SOURCE, "c++", {"arch": "sm_80"}).compile("cubin", cache=cache).code

    caches = [InMemoryProgramCache(), FileStreamProgramCache()]
    results = kit.together(*[lambda cache=cache: compile_with(cache) for cache in caches * 4])
    assert set(results) == {compile_with(None)} and list(map(len, caches)) == [1, 1]


def linking_across_threads():
    """A link that one thread begins or fails can be finished or dropped by another."""
    good, unresolved = kit.PTX, kit.PTX + b".extern .func absent(); .entry caller() { call absent; ret; }"

    def begin(ptx):
        return core.Linker(core.ObjectCode.from_ptx(ptx), options={"arch": "sm_80"})

    for _ in range(5):
        kit.together(begin(good).close)
        linker = begin(good)
        (code,) = kit.together(lambda linker=linker: linker.link("cubin").code)
        failed = begin(unresolved)
        try:
            failed.link("cubin")
        except Exception:
            assert "absent" in failed.get_error_log()
        kit.together(failed.close)
        assert failed.get_error_log() and begin(good).link("cubin").code == code


def close_in_use(target, use, close, pause):
    """Three threads use `target` while two close it. Return how many uses went through."""

    def user():
        core.Device(0).set_current()
        for done in itertools.count():
            try:
                use(target)
            except RuntimeError as error:
                assert "closed" in str(error), error
                return done

    def closer():
        time.sleep(pause)
        close(target)

    return sum(kit.together(user, user, user, closer, closer)[:3])


def closing(kind):
    device, stream = kit.start()
    count, idle, (cell, total) = kit.kernel(), kit.kernel("idle"), kit.counter()
    other, pool = device.create_stream(), core.DeviceMemoryResource(device)
    caching = core.CachingMemoryResource(pool)

    def launch_first(kernels):
        if not (found := kernels[:]):
            raise RuntimeError("closed")
        kit.launch(stream, found[0], cell)

    def use_builder(builder):
        builder.is_building  # noqa: B018
        time.sleep(0)

    def texture():
        from cuda.core.texture import ResourceDescriptor

        array = device.create_opaque_array(kit.array_options())
        return device.create_texture_object(resource=ResourceDescriptor.from_opaque_array(array))

    def use_buffer(buffer):
        buffer.set_deallocation_stream(core.Stream.from_handle(stream.handle))
        buffer.fill(0, stream=stream)
        kit.launch(stream, count, buffer)

    def green():
        return device.create_context({"resources": [device.resources.sm]})

    def compiled(target):
        assert target.code.startswith(b"\x7fELF")

    code, arch = core.ObjectCode.from_ptx(kit.PTX), {"arch": f"sm_{device.arch}"}
    # How to make one, how to use it, and whether each use adds 1 to the total.
    make, use, counts = {
        "stream": (device.create_stream, lambda s: (s.priority, s.sync(), kit.launch(s, count, cell)), True),
        "buffer": (lambda: device.allocate(64, stream=stream), use_buffer, False),
        "cached": (lambda: caching.allocate(64, stream=stream), use_buffer, False),
        "caching": (lambda: core.CachingMemoryResource(pool), lambda c: c.allocate(64, stream=stream), False),
        "pinned": (lambda: core.LegacyPinnedMemoryResource().allocate(64), use_buffer, False),
        "virtual": (lambda: core.VirtualMemoryResource(device).allocate(64, stream=stream), use_buffer, False),
        "pool": (lambda: core.DeviceMemoryResource(device, {}), lambda p: p.allocate(64, stream=stream), False),
        "event": (device.create_event, lambda e: (stream.record(e), other.wait(e), e.is_done, e.sync()), False),
        "kernel": (lambda: [kit.kernel()], launch_first, True),
        "texture": (texture, lambda t: kit.launch(stream, idle, t), False),
        "context": (green, lambda c: c.create_stream().sync(), False),
        "program": (lambda: core.Program(kit.SOURCE, "c++"), lambda p: compiled(p.compile("cubin")), False),
        "linker": (lambda: core.Linker(code, options=arch), lambda k: compiled(k.link("cubin")), False),
        "graph": (
            lambda: kit.captured(device, lambda builder: kit.launch(builder, count, cell)),
            lambda graph: graph.launch(stream),
            True,
        ),
        "builder": (lambda: device.create_graph_builder().begin_building(), use_builder, False),
    }[kind]
    is_memory = use is use_buffer
    close = list.clear if kind == "kernel" else lambda each: each.close(stream) if is_memory else each.close()
    uses = 0
    for attempt in range(4 if kind in ("program", "linker", "context") else 40):
        uses += close_in_use(make(), use, close, pause=attempt % 4 / 1000 if uses else 0.02 * attempt)
    device.sync()
    assert uses and total.value == (uses if counts else 0)


def blocking_calls(device, stream):
    """Calls that may wait for `stream`, each with what it needs made beforehand."""
    import numpy

    from cuda.core.utils import StridedMemoryView

    pinned, virtual = core.LegacyPinnedMemoryResource(), core.VirtualMemoryResource(device)
    buffers = [pinned.allocate(64), virtual.allocate(64, stream=stream), device.allocate(64, stream=stream)]
    kernels, idle, pool = [kit.kernel("idle")], kit.kernel("idle"), core.DeviceMemoryResource(device, {})
    kit.launch(stream, kernels[0], None), kit.launch(stream, idle, None)
    pool.allocate(64, stream=stream)
    array, doomed = device.create_opaque_array(kit.array_options()), device.create_opaque_array(kit.array_options())
    green = device.create_context({"resources": [device.resources.sm]})
    graph = kit.captured(device, lambda builder: kit.launch(builder, idle, None))
    host = StridedMemoryView.from_array_interface(numpy.zeros(64, "uint8"))
    view = StridedMemoryView.from_buffer(buffers[2], (64,), dtype="uint8")
    return {
        "Stream.sync": stream.sync,
        "Device.sync": device.sync,
        "Event.sync": lambda: stream.record().sync(),
        "Event.sync, sleeping": lambda: stream.record(options={"blocking_sync": True}).sync(),
        "freeing pinned memory": lambda: buffers[0].close(stream),
        "freeing virtual memory": buffers[1].close,
        "allocating pinned memory": lambda: pinned.allocate(64),
        "loading code": lambda: kit.launch(stream, kit.kernel("idle"), None),
        "dropping code": kernels.clear,
        "closing a pool": lambda: (pool.trim(), pool.close()),
        "closing an array": doomed.close,
        "closing a green context": green.close,
        "closing a graph": lambda: (graph.launch(stream), graph.close()),
        "copying an array to pageable memory": lambda: array.copy_to(bytearray(64), stream=stream),
        "filling the queue": lambda: [kit.launch(stream, idle, None) for _ in range(3000)],
        "copying a view to pageable memory": lambda: view.copy_to(host, stream),
    }


def quick_calls(device):
    """Calls that might keep the GIL, because they never seem to wait."""
    from cuda.core.graph import GraphDefinition

    stream, idle, (cell, _) = device.create_stream(), kit.kernel("idle"), kit.counter()
    foreign, builder = core.Stream.from_handle(stream.handle), device.create_graph_builder()
    kit.launch(stream, idle, None)
    clustered = core.LaunchConfig(grid=1, block=1, cluster_scheduling_policy_preference="DEFAULT")
    return [
        lambda: (stream.priority, stream.is_nonblocking),
        lambda: foreign.context,
        lambda: core.Device().name,
        lambda: core.Device().create_stream(options={"priority": 0}),
        lambda: core.Device().allocate(64, stream=stream),
        lambda: core.DeviceMemoryResource(0),
        lambda: stream.record().is_done,
        lambda: kit.launch(stream, idle, cell),
        lambda: core.Kernel.from_handle(idle.handle),
        lambda: core.host_launch(stream, int),
        lambda: GraphDefinition().launch(clustered, idle, None),
        lambda: (builder.begin_building(), kit.launch(builder, idle, None), builder.end_building()),
    ]


def callbacks_while_blocked(part, parts):
    """While a Python callback waits for the GIL, this thread blocks behind it, and others call into the driver."""
    device, stream = kit.start()
    finished = []

    def callback():
        time.sleep(0.1)
        gc.collect(0)  # With no GIL, this is what waits for the other threads.
        finished.append(name)

    def later(call):
        core.Device(0).set_current()
        time.sleep(0.03)
        call()

    calls = list(blocking_calls(device, stream).items())[part::parts]
    for name, call in calls:
        with open("blocked.progress", "w") as progress:
            progress.write(f"Blocked in: {name}")
        quick = quick_calls(device)
        threads = [threading.Thread(target=later, args=[each]) for each in quick]
        core.host_launch(stream, callback)
        for thread in threads:
            thread.start()
        call()
        assert "sync" not in name or name in finished
        for thread in threads:
            thread.join()
        device.sync()
    assert finished == [name for name, _ in calls]


def dropping_elsewhere(is_green):
    """Objects remember their context, and leave the thread's as they found it."""
    import specimens

    from cuda.bindings import driver

    device, _ = kit.start()
    green = device.create_context({"resources": [device.resources.sm]})
    specimens.make()
    kit.settle(device)
    handles, made = kit.live_handles(), specimens.make()

    def drop():
        if is_green:
            core.Device(0).set_current(green)
        vars(made).clear()
        gc.collect()
        return int(driver.cuCtxGetCurrent()[1])

    assert kit.together(drop) == [int(green.handle) if is_green else 0]
    kit.settle(device)
    assert kit.live_handles() == handles


def collecting_in_a_callback():
    """The collector runs on any thread that runs Python, and a driver's thread may not call CUDA."""
    import specimens

    device, stream = kit.start()
    gc.disable()
    made, captured = specimens.make(), device.create_stream()
    made.cycle, made.open_builder = made, captured.create_graph_builder().begin_building()
    del made
    core.host_launch(stream, gc.collect)
    stream.sync()
    captured.sync()  # This fails if the capture has not ended.
    assert not captured.create_graph_builder().begin_building().end_building().is_building
