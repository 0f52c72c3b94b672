"""An object of every public class."""

import dataclasses
import enum
import functools
import inspect
import os
import pickle
from types import SimpleNamespace

import kit
import simulator

import cuda.core as core
from cuda.bindings import driver
from cuda.core import checkpoint, graph, system, texture, utils
from cuda.core._tools.profiling.events import Recording

MODULES = [core, graph, texture, utils, checkpoint, system]


def public_classes(modules=MODULES):
    members = [getattr(module, name) for module in modules for name in module.__all__]
    return [each for each in members if inspect.isclass(each) and not issubclass(each, enum.Enum | BaseException)]


def has_cuda(version):
    return version // 1000 <= kit.MAJOR and driver.cuDriverGetVersion()[1] >= version


def impossible_here():
    names = set() if simulator.is_active() else {"GraphicsResource"}  # A real one needs OpenGL.
    names |= set() if has_cuda(13000) else {"ManagedMemoryResource", "ManagedBuffer"}
    return names | (set() if has_cuda(13010) else {"WorkqueueResource"})


def add_memory(made):
    device, stream = made.device, made.stream
    made.pool = core.DeviceMemoryResource(device, {"ipc_enabled": True, "max_size": 1 << 26})
    made.pinned_pool, made.legacy = core.PinnedMemoryResource(), core.LegacyPinnedMemoryResource()
    made.virtual, made.graph_memory = core.VirtualMemoryResource(device), core.GraphMemoryResource(device)
    made.buffer, made.other = made.pool.allocate(1024, stream=stream), device.allocate(1024, stream=stream)
    made.pinned, made.virtual_buffer = made.legacy.allocate(1024), made.virtual.allocate(1024, stream=stream)
    made.caching = core.CachingMemoryResource(core.DeviceMemoryResource(device))
    made.lent = made.caching.allocate(1024, stream=stream)
    made.caching.allocate(1024, stream=stream).close()
    made.pooled_pinned = made.pinned_pool.allocate(1024, stream=stream)
    if has_cuda(13000):
        made.managed = core.ManagedMemoryResource()
        made.managed_buffer = made.managed.allocate(1024, stream=stream)
    made.view = utils.StridedMemoryView.from_buffer(made.other, (16, 16), dtype="float32")
    made.capsule, made.bytes = made.other.__dlpack__(stream=-1), memoryview(made.pinned)
    made.shared, made.descriptor = made.pool.allocation_handle, made.buffer.ipc_descriptor
    made.pool_attributes, made.peers = made.pool.attributes, made.pool.peer_accessible_by


def add_textures(made):
    made.array = made.device.create_opaque_array(kit.array_options())
    made.levels = made.device.create_mipmapped_array(kit.array_options() | {"num_levels": 2})
    made.texels = texture.ResourceDescriptor.from_opaque_array(made.array)
    made.texture = made.device.create_texture_object(resource=made.texels)
    made.surface = made.device.create_surface_object(resource=made.texels)
    if made.device.compute_capability >= (9, 0):
        made.tensor_map = made.view.as_tensor_map((4, 4))
    if simulator.is_active():
        made.graphics = core.GraphicsResource.from_gl_buffer(1)


def add_graphs(made):
    made.child = graph.GraphDefinition()
    made.empty = made.child.empty()
    made.definition = plain = graph.GraphDefinition()
    nodes = {
        "kernel": plain.launch(made.config, made.kernel, made.other),
        "memset": plain.memset(made.other, 0, 4),
        "memcpy": plain.memcpy(made.other, made.buffer, 4),
        "child": plain.embed(made.child),
        "record": plain.record(made.event),
        "wait": plain.wait(made.event),
        "callback": plain.callback(lambda: None),
    }
    made.graph = plain.instantiate()
    for name, node in nodes.items():
        vars(made).update({f"{name}_node": node, f"executable_{name}": made.graph[node]})
    made.successors = made.empty.succ
    made.branching = branching = graph.GraphDefinition()
    made.allocation = branching.allocate(4)
    made.release = made.allocation.deallocate(made.allocation.dptr)
    made.condition = branching.create_condition(0)
    made.if_node, made.if_else = branching.if_then(made.condition), branching.if_else(branching.create_condition(0))
    made.loop = branching.while_loop(branching.create_condition(0))
    made.switch = branching.switch(branching.create_condition(0), 2)
    made.builder = made.device.create_graph_builder().begin_building()
    made.scratch = made.graph_memory.allocate(4, stream=made.builder)
    made.builder.end_building()


def add_trace(made):
    """An empty one, so that these programs need no CUPTI."""
    made.trace, made.trace_event = core.Trace._unfinished(), core.TraceEvent("mark", "here", 0, 0)
    made.trace._finish(Recording(), 0, [])


@functools.cache
def shared_code():
    """Code that has been used stays loaded, so loading it each time would look like a leak."""
    return core.ObjectCode.from_ptx(kit.PTX)


@functools.cache
def stored_module():
    return pickle.dumps(core.compile_module("__global__ void typed(const float*) {}", cache=False))


def make():
    """Everything but NVML's objects and a process to checkpoint, whose methods change more than this process."""
    made = SimpleNamespace()
    made.device, made.stream = device, stream = kit.start()
    made.context, made.host, made.event = device.context, core.Host(), stream.record()
    made.resources, made.multiprocessors = device.resources, device.resources.sm
    if has_cuda(13010):
        made.queues = device.resources.workqueue
    made.green = device.create_context({"resources": [made.multiprocessors]})
    made.green_stream = made.green.create_stream()
    made.program, made.code = core.Program(kit.SOURCE, "c++"), shared_code()
    made.linker = core.Linker(made.code, options={"arch": f"sm_{device.arch}"})
    made.kernel, made.config = made.code.get_kernel("idle"), core.LaunchConfig(grid=1, block=1)
    made.occupancy, made.kernel_attributes = made.kernel.occupancy, made.kernel.attributes
    made.memory_cache, made.disk_cache = utils.InMemoryProgramCache(), utils.FileStreamProgramCache()
    made.compiled, made.device_array = pickle.loads(stored_module()), core.zeros((4, 4), "float32", stream=stream)
    made.variables, made.typed_kernel = made.compiled.globals, made.compiled["typed"]
    made.tuned_kernel = core.autotune(made.compiled, "typed", [{}], cold_l2=False, cache=False)
    add_memory(made)
    add_textures(made)
    add_graphs(made)
    add_trace(made)
    return made


def make_all():
    made = make()
    made.process, made.system_device = checkpoint.Process(os.getpid()), system.Device(index=0)
    made.link = system.NvlinkInfo(made.system_device, 0)
    made.compiler = made.program.handle
    excused = impossible_here() | (set() if hasattr(made, "tensor_map") else {"TensorMapDescriptor"})
    # Options are plain data.
    wanted = [kind for kind in public_classes() if not dataclasses.is_dataclass(kind) and kind.__name__ not in excused]
    missing = [kind for kind in wanted if not any(isinstance(each, kind) for each in vars(made).values())]
    assert not missing, f"specimens.py must make an object of each of {missing}"
    return made
