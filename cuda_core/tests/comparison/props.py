"""The names that calls can use, beside those of cuda.core."""

# ruff: noqa: F401

import copy
import ctypes
import dataclasses
import gc
import io
import multiprocessing
import os
import pickle
import threading
import uuid
import weakref
from pathlib import Path

import numpy as np
from describing import note
from simulator.witnesses import SOURCE, compile_witnesses, echo_kernel, witness

import cuda.core
from cuda.bindings import driver, nvvm
from cuda.core import LEGACY_DEFAULT_STREAM, PER_THREAD_DEFAULT_STREAM, system

HostFunction = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Foreign:
    """Another library's stream."""

    def __init__(self, stream):
        self.stream = stream

    def __cuda_stream__(self):
        return 0, int(self.stream.handle)


class Exporter:
    """An array that speaks only the protocols that it is given."""

    def __init__(self, **members):
        vars(self).update(members)


class Recording(cuda.core.MemoryResource):
    """A user's own resource, which notes what it is given back."""

    is_device_accessible, is_host_accessible, device_id = True, False, 0

    def __init__(self):
        self.calls = []

    def allocate(self, size, *, stream):
        return cuda.core.Buffer.from_handle(0x1000, size, self, stream=stream)

    def deallocate(self, ptr, size, *, stream):
        self.calls.append((ptr, size, type(stream).__name__, int(stream.handle) > 2))


def alike(first, second):
    return {"is": first is second, "==": first == second, "!=": first != second, "hash": hash(first) == hash(second)}


def equal(first, second):
    return {"==": first == second, "!=": first != second, "hash": hash(first) == hash(second)}


def inside(manager):
    """Whether `with` gives the object itself, and the object afterwards."""
    with manager as entered:
        return entered is manager, manager


def closed(holder):
    note(holder, "close")
    holder.close()
    holder.close()
    return holder


def attempt(function):
    try:
        return function()
    except Exception as error:
        return type(error).__name__


def members_of_enums(module):
    kinds = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    enums = {
        name: kind for name, kind in kinds.items() if isinstance(kind, type) and getattr(kind, "__members__", None)
    }
    return {f"{name}.{key}": each.value for name, kind in enums.items() for key, each in kind.__members__.items()}


def repickled(value):
    return pickle.loads(pickle.dumps(value))


def in_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start()
    thread.join()
    return results


def pinned(size=16):
    buffer = cuda.core.LegacyPinnedMemoryResource().allocate(size)
    ctypes.memset(int(buffer.handle), 0, size)
    return buffer


def read(buffer):
    """The start of a buffer, once all work is done."""
    device = cuda.core.Device()
    device.sync()
    host = buffer.copy_to(pinned(buffer.size), stream=device.default_stream)
    device.sync()
    return ctypes.string_at(int(host.handle), min(host.size, 32)).hex()


def run(graph, stream):
    graph.launch(stream)
    stream.sync()


def building(owner=None):
    return (owner or cuda.core.Device()).create_graph_builder().begin_building()


def nvvm_ir(body):
    major, minor, debug_major, debug_minor = nvvm.ir_version()
    return f"""target triple = "nvptx64-unknown-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-\
v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
{body}
!nvvmir.version = !{{!0}}
!0 = !{{i32 {major}, i32 {minor}, i32 {debug_major}, i32 {debug_minor}}}
"""


def identity(value):
    return value


def open_buffer(pool_and_descriptor):
    return cuda.core.Buffer.from_ipc_descriptor(*pool_and_descriptor, stream=cuda.core.Device().default_stream)


def _look_at(pipe):
    cuda.core.Device().set_current()
    function, argument, members = pipe.recv()
    value, seen = function(argument), {}
    for member in members.split():
        seen[member] = attempt(eval(f"lambda: value.{member}", {"value": value}))
    pipe.send(seen)


def in_child(function, argument, members):
    """These members of `function(argument)`, as another process sees them."""
    context = multiprocessing.get_context("spawn")
    pipe, their_end = context.Pipe()
    child = context.Process(target=_look_at, args=(their_end,))
    child.start()
    their_end.close()
    pipe.send((function, argument, members))
    seen = pipe.recv()
    child.join()
    return seen
