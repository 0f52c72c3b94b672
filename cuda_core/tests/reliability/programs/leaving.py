"""Processes that fork or exit while their objects are alive."""

import atexit
import gc
import os
import sys
import threading
import time
import warnings

import kit
import simulator
import specimens

import cuda.core as core


def keep_busy(work):
    started = threading.Event()

    def loop():
        _, stream = kit.start()
        while True:
            work(stream)
            started.set()

    threading.Thread(target=loop, daemon=True).start()
    started.wait()


def with_live_objects(way):
    made = specimens.make_all()
    made.graph.launch(made.stream)
    if way == "in a cycle":
        made.cycle = made
    elif way == "during a capture":
        made.open_builder = made.device.create_graph_builder().begin_building()
        kit.launch(made.open_builder, made.kernel, made.buffer)
    elif way == "with pending callbacks":
        for _ in range(200):
            core.host_launch(made.stream, lambda: (time.sleep(0.002), made))
            made.graph.launch(made.stream)
    elif way == "with daemon threads":
        keep_busy(lambda stream: (kit.launch(stream, made.kernel, made.buffer), stream.sync()))
        keep_busy(lambda stream: (core.host_launch(stream, int), stream.record().sync()))
        keep_busy(lambda stream: core.Device().allocate(64, stream=stream).fill(0, stream=stream))
        keep_busy(lambda stream: core.Device().create_stream().record())
        keep_busy(lambda stream: made.graph.launch(stream) or stream.sync())
    elif way == "while compiling":
        keep_busy(lambda stream: core.Program(kit.SOURCE, "c++").compile("cubin"))
        keep_busy(lambda stream: core.Linker(made.code, options={"arch": "sm_80"}).link("cubin"))
    elif way == "with a callback that never returns":
        started = threading.Event()
        core.host_launch(made.stream, lambda: (started.set(), threading.Event().wait()))
        started.wait()
    elif way == "closing them at exit":
        for each in vars(made).values():
            atexit.register(getattr(each, "close", int))
    else:
        assert way == "in a global"
    print("done")
    return made


def fork():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # Python's, about the driver's threads.
        return os.fork()


def forking():
    made = specimens.make_all()
    stream, (cell, total) = made.stream, kit.counter()
    made.open_builder = made.device.create_graph_builder().begin_building()
    kit.launch(made.open_builder, kit.kernel(), cell)
    core.host_launch(stream, lambda: time.sleep(0.05))
    if fork() == 0:
        for each in vars(made).values():
            if each is not made.open_builder and each is not made.scratch:
                getattr(each, "close", int)()
        made.open_builder.close()
        del made, each
        gc.collect()
        assert not simulator.is_active() or simulator.counters()["calls_after_fork"] == 0
        try:
            kit.start()
        except core.CUDAError as error:
            print(error)
        sys.exit()
    assert os.wait()[1] == 0
    made.open_builder.end_building().complete().launch(stream)
    made.graph.launch(stream)
    kit.assert_works(stream)
    assert total.value == 1


def forking_before_cuda_starts():
    for name in core.__all__:
        getattr(core, name)
    code = core.Program(kit.SOURCE, "c++", {"arch": "sm_80"}).compile("ptx")
    assert b"idle" in code.code
    if fork() == 0:
        kit.assert_works(kit.start()[1])
        sys.exit()
    assert os.wait()[1] == 0


def forking_while_a_cache_is_in_use():
    from cuda.core.utils import InMemoryProgramCache

    evicting = threading.Event()

    class SlowCache(InMemoryProgramCache):
        def __delitem__(self, key):
            evicting.set()
            time.sleep(0.2)
            super().__delitem__(key)

    cache = SlowCache(max_size_bytes=1)
    writer = threading.Thread(target=cache.update, args=[{"old": b"1", "new": b"2"}])
    writer.start()
    evicting.wait()
    if fork() == 0:
        os._exit((len(cache), cache.get("new")) != (1, b"2"))
    assert os.wait()[1] == 0
