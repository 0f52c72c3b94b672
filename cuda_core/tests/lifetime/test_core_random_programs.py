"""Random programs that allocate, launch, capture, replay, export, close, drop and collect, on streams and threads.

Each piece of memory holds a number, and each launch adds that to a total of its own. So memory that is freed too soon
gives a wrong total on a GPU, as well as a fault on the simulated driver.
"""

import gc
import os
import warnings
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import numpy
import simulator
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from lifetime_support import ONE, Cells, ForeignGraph, Mode, OwnGraph, eventually, ok, relaxed, used_bytes
from simulator.witnesses import witness

from cuda.bindings import driver
from cuda.core import (
    Buffer,
    CachingMemoryResource,
    Device,
    DeviceMemoryResource,
    LegacyPinnedMemoryResource,
    Stream,
    VirtualMemoryResource,
    host_launch,
    launch,
)
from cuda.core.graph import GraphDefinition
from cuda.core.utils import StridedMemoryView

EXAMPLES = int(os.environ.get("CUDA_CORE_TEST_EXAMPLES", "60"))
STEPS = 80
CHOICE = st.integers(0, 59)
THREAD = st.sampled_from([None, None, 0, 1])
EXPORTS = {
    "view": lambda buffer: StridedMemoryView.from_buffer(buffer, (1,), dtype="i4"),
    "dlpack": lambda buffer: StridedMemoryView.from_dlpack(buffer, -1),
    "owner": lambda buffer: Buffer.from_handle(buffer.handle, 4, owner=buffer),
    "numpy": lambda buffer: numpy.frombuffer(buffer, "i4") if buffer.is_host_accessible else EXPORTS["view"](buffer),
}


def pick(items, choice):
    return items[choice % len(items)]


@dataclass
class Memory:
    holder: object
    value: int
    stream: int | None  # The only one that may use it outside a graph, if stream order is all that protects it.


@dataclass
class Recording:
    graph: object
    additions: list = field(default_factory=list)


class RandomProgram(RuleBasedStateMachine):
    steps = 0

    def __init__(self):
        super().__init__()
        self.device = Device()
        self.pool = DeviceMemoryResource(self.device, {})
        self.resources = [self.pool, CachingMemoryResource(self.pool), LegacyPinnedMemoryResource()]
        self.resources.append(VirtualMemoryResource(self.device))
        self.raw_stream = ok(driver.cuStreamCreate(1))
        self.streams = [self.device.create_stream(options={"nonblocking": each}) for each in (True, False)]
        self.streams.append(Stream.from_handle(self.raw_stream))
        self.workers = [ThreadPoolExecutor(1, initializer=lambda: Device(0).set_current()) for _ in range(2)]
        self.add_from, self.cells, self.expected = witness("add_from"), Cells(STEPS + 1), {}
        self.memories, self.graphs, self.captures, self.racing = [], [], {}, []

    def run(self, thread, action):
        """A program's own calls are its own business during a capture. Releases get no such help."""

        def call():
            with relaxed():
                return action()

        RandomProgram.steps += 1
        return call() if thread is None else self.workers[thread].submit(call).result()

    def release(self, thread, action):
        """On a worker, it races with the steps that follow."""
        RandomProgram.steps += 1
        if thread is None:
            action()
        else:
            self.racing.append(self.workers[thread].submit(action))

    def free_streams(self):
        return [index for index in range(len(self.streams)) if index not in self.captures]

    def add(self, memory, additions):
        """Return the arguments of a launch that runs once, or else at each replay of `additions`."""
        total = self.cells.take()
        self.expected[total] = memory.value if additions is None else 0
        if additions is not None:
            additions.append((total, memory.value))
        return ONE, self.add_from, total, memory.holder

    @initialize(order=st.integers(0, 1000))
    def choose_order(self, order):
        if simulator.is_active():
            simulator.reseed(order)

    @precondition(lambda self: self.free_streams())
    @rule(kind=CHOICE, where=CHOICE, thread=THREAD)
    def allocate(self, kind, where, thread):
        resource, index, value = pick(self.resources, kind), pick(self.free_streams(), where), RandomProgram.steps + 1

        def allocate():
            buffer = resource.allocate(4, stream=self.streams[index])
            buffer.fill(numpy.int32(value), stream=self.streams[index])
            ok(driver.cuStreamSynchronize(self.streams[index].handle))
            return buffer

        is_ordered = resource in self.resources[:2]
        self.memories.append(Memory(self.run(thread, allocate), value, index if is_ordered else None))

    @precondition(lambda self: any(isinstance(each.holder, Buffer) for each in self.memories))
    @rule(which=CHOICE, kind=st.sampled_from(sorted(EXPORTS)), thread=THREAD)
    def export(self, which, kind, thread):
        memory = pick([each for each in self.memories if isinstance(each.holder, Buffer)], which)
        self.memories.append(Memory(self.run(thread, lambda: EXPORTS[kind](memory.holder)), memory.value, None))

    @precondition(lambda self: self.memories)
    @rule(which=CHOICE, where=st.integers(0, 2), thread=THREAD)
    def launch(self, which, where, thread):
        memory = pick(self.memories, which)
        index = where if memory.stream is None or where in self.captures else memory.stream
        arguments = self.add(memory, self.captures[index].additions if index in self.captures else None)
        self.run(thread, lambda: launch(self.streams[index], *arguments))

    @precondition(lambda self: self.memories)
    @rule(which=CHOICE, is_embedded=st.booleans(), thread=THREAD)
    def define(self, which, is_embedded, thread):
        additions = []

        def define():
            definition = GraphDefinition().launch(*self.add(pick(self.memories, which), additions)).graph
            return (GraphDefinition().embed(definition).graph if is_embedded else definition).instantiate()

        self.graphs.append(Recording(self.run(thread, define), additions))

    @precondition(lambda self: len(self.free_streams()) > 1)
    @rule(where=CHOICE, kind=st.sampled_from([OwnGraph, ForeignGraph]), mode=st.sampled_from(list(Mode)))
    def begin_capture(self, where, kind, mode):
        index = pick(self.free_streams(), where)
        if kind is ForeignGraph:  # Nothing can make another library's capture wait for a release.
            wait(self.racing)
        self.captures[index] = Recording(kind(self.streams[index], mode))
        self.run(None, self.captures[index].graph.__enter__)

    @precondition(lambda self: self.captures)
    @rule(which=CHOICE)
    def end_capture(self, which):
        recording = self.captures.pop(pick(sorted(self.captures), which))
        self.run(None, recording.graph.__exit__)
        assert recording.graph.node_count == len(recording.additions)
        self.graphs.append(recording)

    @precondition(lambda self: self.graphs and self.free_streams())
    @rule(which=CHOICE, where=CHOICE, thread=THREAD)
    def replay(self, which, where, thread):
        recording, stream = pick(self.graphs, which), self.streams[pick(self.free_streams(), where)]
        self.run(thread, lambda: recording.graph.launch(stream))
        for total, value in recording.additions:
            self.expected[total] += value

    @precondition(lambda self: self.graphs)
    @rule(which=CHOICE, thread=THREAD)
    def close_graph(self, which, thread):
        self.release(thread, self.graphs.pop(which % len(self.graphs)).graph.close)

    @precondition(lambda self: self.memories)
    @rule(which=CHOICE, how=st.sampled_from(["close", "drop", "cycle", "callback"]), where=CHOICE, thread=THREAD)
    def give_up(self, which, how, where, thread):
        garbage = [self.memories.pop(which % len(self.memories)).holder]
        if how == "close" and isinstance(garbage[0], Buffer):
            self.release(thread, garbage.pop().close)
        elif how == "cycle":
            self.release(None, lambda: garbage.append(garbage))
        elif how == "callback" and self.free_streams():
            self.run(thread, lambda: host_launch(self.streams[pick(self.free_streams(), where)], garbage.clear))
        else:
            self.release(thread, garbage.clear)

    @rule(thread=THREAD)
    def collect(self, thread):
        self.release(thread, lambda: gc.collect(1))

    @precondition(lambda self: self.free_streams())
    @rule(where=CHOICE, thread=THREAD)
    def sync(self, where, thread):
        self.run(thread, self.streams[pick(self.free_streams(), where)].sync)

    def end_every_capture(self):
        """One that stayed open would fail every later test."""
        if self.captures:
            try:
                self.end_capture(0)
            finally:
                self.end_every_capture()

    def teardown(self):
        self.end_every_capture()
        for future in self.racing:
            future.result()
        for recording in self.graphs:
            recording.graph.close()
        self.memories = self.graphs = self.racing = recording = None
        self.resources[1].close()
        for worker in self.workers:
            worker.shutdown()
        gc.collect()
        self.device.sync()
        assert {total: self.cells[total] for total in self.expected} == self.expected
        assert eventually(lambda: self.device.sync() or used_bytes(self.pool) == 0)
        if simulator.is_active():
            simulator.drain()
            assert not simulator.take_faults()
        self.cells.free()
        BORROWED.append(self.raw_stream)


# A release that was put off may use a borrowed stream until it has run.
BORROWED = []


def test_no_program_frees_too_soon_or_leaks(device, capsys):
    witness("add_from")
    before = simulator.live() if simulator.is_active() else None
    options = settings(
        max_examples=EXAMPLES,
        stateful_step_count=STEPS,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run_state_machine_as_test(
            seed(int(os.environ.get("CUDA_CORE_TEST_SEED", "0")))(RandomProgram), settings=options
        )
    assert not [str(each.message) for each in caught]
    if before is not None:
        assert eventually(lambda: simulator.live() - before == {"stream": len(BORROWED)}), simulator.live() - before
    while BORROWED:
        ok(driver.cuStreamDestroy(BORROWED.pop()))
    with capsys.disabled():
        print(f"\nRandom programs took {RandomProgram.steps} steps")
