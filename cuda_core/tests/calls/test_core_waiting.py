"""Other tasks, and Ctrl-C, come between a wait and its end."""

import asyncio
import signal
import threading

import pytest

import cuda.core

pytestmark = pytest.mark.ours_only


@pytest.fixture
def gate(stream):
    """The stream is busy until this is set."""
    opened = threading.Event()
    cuda.core.host_launch(stream, lambda: opened.wait(30))
    yield opened
    opened.set()


@pytest.mark.parametrize("kind", ["stream", "event"])
def test_other_tasks_run_during_an_await(stream, gate, kind):
    finished = []
    cuda.core.host_launch(stream, lambda: finished.append(1))

    async def wait():
        await (stream if kind == "stream" else stream.record())
        return len(finished)

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(wait(), 0.05)
        asyncio.get_running_loop().call_later(0.02, gate.set)
        return await asyncio.gather(wait(), wait())

    assert asyncio.run(main()) == [1, 1]


def test_a_captured_stream_is_not_awaited(stream):
    async def wait():
        await stream

    builder = stream.create_graph_builder().begin_building()
    with pytest.raises(RuntimeError, match="being captured"):
        asyncio.run(wait())
    builder.end_building().complete()


@pytest.mark.parametrize("kind", ["stream", "event", "blocking event", "array"])
def test_ctrl_c_interrupts_a_long_wait(device, stream, kind, request):
    array = cuda.core.zeros(1, stream=stream)
    gate = request.getfixturevalue("gate")
    event = stream.record(options={"blocking_sync": kind == "blocking event"})
    wait = {"stream": stream.sync, "array": array.to_numpy}.get(kind, event.sync)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        wait()
    assert not event.is_done
    gate.set()
    wait()
    assert event.is_done


def test_a_long_wait_ignores_later_work_and_spoils_no_capture_that_begins_meanwhile(device, stream, gate):
    later, returned, graphs = threading.Event(), threading.Event(), []

    def meanwhile():
        device = cuda.core.Device(0)
        device.set_current()
        cuda.core.host_launch(stream, lambda: later.wait(30))
        builder = device.create_graph_builder().begin_building("global")
        threading.Timer(0.02, gate.set).start()
        has_returned = returned.wait(10)
        later.set()
        graphs.append((has_returned, builder.end_building().complete()))

    def start_once_waiting(*_):
        thread.start()

    thread = threading.Thread(target=meanwhile)
    # A handler runs only once the wait is a long one.
    previous = signal.signal(signal.SIGINT, start_once_waiting)
    try:
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        stream.sync()
    finally:
        signal.signal(signal.SIGINT, previous)
        returned.set()
        thread.join()
    assert graphs[0][0]
