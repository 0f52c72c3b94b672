"""Each test is a process of its own, which must end cleanly and silently. They matter most on free-threaded Python."""

import os
import subprocess
import textwrap

import pytest
from machine import run_python

# Enough of a driver and of NVML to load, block and call back. It proves nothing about a GPU.
_LIBRARY = """
#include <pthread.h>
#include <unistd.h>
static __thread pthread_t worker;
int cuInit(unsigned flags) { return flags; }
int cuLaunchHostFunc(void *stream, void *(*function)(void *), void *data) {
    return pthread_create(&worker, 0, function, data);
}
int cuStreamSynchronize(void *stream) { return pthread_join(worker, 0); }
int cuCtxSynchronize(void) { return usleep(100); }
int cuLibraryLoadData(void **library) { *library = (void *)16; return 0; }
int cuLibraryUnload(void *library) { return 0; }
int cuLinkDestroy(void *state) { return 0; }
int nvmlInit_v2(void) { return 0; }
int nvmlShutdown(void) { return 1; }
const char *nvmlErrorString(int status) { return "not started"; }
"""
_PRELUDE = """
import ctypes, gc, importlib, os, sys, threading, warnings
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)

def together(*jobs):
    start = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: (start.wait(), job())[1], jobs))

def module(name):
    return importlib.import_module(f"cuda.bindings.{name}")
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small driver")
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-pthread", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=_LIBRARY, text=True, check=True)
    (folder / "libnvidia-ml.so.1").symlink_to("libcuda.so.1")
    # The debug allocator overwrites what is freed, so that a stale pointer shows.
    allocator = os.environ.get("PYTHONMALLOC", "debug")
    return lambda code: run_python(
        _PRELUDE + textwrap.dedent(code), LD_LIBRARY_PATH=str(folder), PYTHONMALLOC=allocator
    )


def test_threads_race_to_import_and_first_call_every_library(run):
    code = """
        import sysconfig
        jobs = [
            lambda: module("driver").cuInit(0),
            lambda: module("runtime").cudaRuntimeGetVersion(),
            lambda: module("nvrtc").nvrtcVersion(),
            lambda: module("nvvm").version(),
            lambda: module("nvjitlink").version(),
            lambda: module("nvfatbin").version(),
            lambda: module("nvml").init_v2(),
            lambda: id(module("nvml").field_value_dtype),
            lambda: module("cufile").op_status_error(0),
            lambda: module("cudla").Task().ptr > 0,
        ]
        print(together(*jobs * 3) == [job() for job in jobs] * 3)
        assert not (sysconfig.get_config_var("Py_GIL_DISABLED") and sys._is_gil_enabled())
    """
    assert run(code) == "True"


def test_callbacks_run_and_call_the_bindings_while_their_threads_block(run):
    code = """
        driver, seen = module("driver"), []
        callback = ctypes.CFUNCTYPE(None, ctypes.c_size_t)(lambda data: seen.append(int(driver.cuInit(data)[0])))
        def launch_and_wait():
            for data in range(1, 21):
                assert driver.cuLaunchHostFunc(None, ctypes.cast(callback, ctypes.c_void_p).value, data) == (0,)
                assert driver.cuStreamSynchronize(None) == (0,)
        launch_and_wait()
        together(*[launch_and_wait] * 4)
        print(sorted(seen) == sorted([*range(1, 21)] * 5))
    """
    assert run(code) == "True"


def test_threads_share_a_struct(run):
    code = """
        driver = module("driver")
        node, other = driver.CUgraphNodeParams(), driver.CUgraphNodeParams()
        # From here on, a list that the struct has lost track of would be read through its pointer.
        node.getPtr(), other.getPtr()
        node.extSemWait.numExtSems = 40
        def write():
            for turn in range(4000):
                node.extSemWait.extSemArray = [7] * 40 if turn % 3 else []
        def copy():
            for _ in range(4000):
                other.extSemWait = node.extSemWait
        def read():
            lists = (struct.extSemWait.extSemArray for _ in range(2000) for struct in (node, other))
            return {int(item) for items in lists for item in items} - {7}
        print(together(write, write, copy, copy, read, read)[-2:])
    """
    assert run(code) == "[set(), set()]"


def test_threads_share_a_record(run):
    code = """
        cudla, nvml = module("cudla"), module("nvml")
        task, other, limits = cudla.Task(), cudla.Task(), nvml.SetMemoryLimits_v1()
        def write():
            for _ in range(2000):
                task.input_tensor, limits.name_space = [7] * 9, "n" * 99
        def copy():
            for _ in range(2000):
                other[0] = task
        def read():
            tensors = {item for _ in range(2000) for record in (task, other) for item in record.input_tensor}
            return (tensors | {limits.name_space for _ in range(2000)}) - {7, "", "n" * 99}
        print(together(write, write, copy, read, read)[-2:])
    """
    assert run(code) == "[set(), set()]"


def test_threads_compile_and_make_every_class(run):
    code = """
        nvrtc = module("nvrtc")
        def compile_one(number):
            _, program = nvrtc.nvrtcCreateProgram(f"#error number {number}", None, 0, [], [])
            nvrtc.nvrtcCompileProgram(program, 0, [])
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log), nvrtc.nvrtcDestroyProgram(program)
            return b"number %d" % number in log
        def make_all():
            classes = [found for name in ("driver", "runtime") for found in vars(module(name)).values()]
            return all(repr(cls()) for cls in classes if hasattr(cls, "getPtr"))
        print(all(together(*(lambda number=number: compile_one(number) for number in range(3)), make_all, make_all)))
    """
    assert run(code) == "True"


def test_a_forked_child_uses_and_drops_its_parents_objects(run):
    code = """
        warnings.simplefilter("ignore", DeprecationWarning)  # about forking with threads
        driver, nvml, stop = module("driver"), module("nvml"), threading.Event()
        config = driver.CUlaunchConfig()
        config.attrs = [driver.CUlaunchAttribute()] * 2
        driver.cuInit(0)
        def keep_busy():
            while not stop.is_set():
                config.attrs = config.attrs
                driver.cuCtxSynchronize()
        busy = threading.Thread(target=keep_busy)
        busy.start()
        children = []
        for _ in range(5):
            if not (child := os.fork()):
                config.attrs = config.attrs * 2
                is_right = len(config.attrs) == 4 and driver.cuInit(3) == (3,) and nvml.init_v2() is None
                del config
                sys.exit(0 if is_right else 1)
            children.append(os.waitpid(child, 0)[1])
        stop.set(), busy.join()
        print(children, len(config.attrs))
    """
    assert run(code) == "[0, 0, 0, 0, 0] 2"


def test_exit_with_live_objects_of_every_class_and_threads_inside_calls(run):
    code = """
        names = "driver runtime nvrtc nvvm nvjitlink nvfatbin nvml cufile cudla cupti".split()
        found = [cls for name in names for cls in vars(module(name)).values() if isinstance(cls, type)]
        made = [cls() for cls in found if hasattr(cls, "getPtr") or hasattr(cls, "from_ptr")]
        made += [type("Derived", (cls,), {})() for cls in found if hasattr(cls, "getPtr")]
        made += [getattr(one, name) for one in made for name in dir(one) if not name.startswith("_")]
        made.append(made)
        driver = module("driver")
        def keep_calling(call=driver.cuCtxSynchronize):
            while True:
                call()
        for _ in range(3):
            threading.Thread(target=keep_calling, daemon=True).start()
        print(len(made) > 5000)
    """
    assert run(code) == "True"


def test_finalizers_call_the_bindings_while_python_shuts_down(run):
    code = """
        driver, nvml = module("driver"), module("nvml")
        driver.cuInit(0), nvml.init_v2()
        class Owner:
            def __del__(self, driver=driver, nvml=nvml, write=os.write):
                _, library = driver.cuLibraryLoadData(memoryview(b"text"), [], [], 0, [], [], 0)
                results = [driver.cuLibraryUnload(library), driver.cuLinkDestroy(32), int(library)]
                try:
                    nvml.shutdown()
                except nvml.UninitializedError as error:
                    write(1, f"{results == [(0,), (0,), 16]} {error}".encode())
        owner = Owner()
    """
    assert run(code) == "True not started"
