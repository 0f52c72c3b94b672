"""Loading dynamic libraries from made-up trees."""

import os

import pytest

WHEEL_13 = "site-packages/nvidia/cu13/lib"
WHEEL_12 = "site-packages/nvidia/fake/lib"
ELSEWHERE = "was-already-loaded-from-elsewhere"


def test_search_order(world):
    places = {
        "site-packages": "site-packages/addon/lib",
        "conda": "conda/lib",
        "system-search": "loader",
        "ADDON_HOME": "product/lib",
        "CUDA_PATH": "toolkit/lib64",
        "system-ctk-root": "seen/lib64",
    }
    paths = {via: world.library(f"{folder}/libaddon.so.1") for via, folder in places.items()}
    world.file("seen/targets/x86_64-linux/lib/libcudart.so.13")
    world.set(CONDA_PREFIX="conda", ADDON_HOME="product", CUDA_PATH="toolkit")
    world.set(LD_LIBRARY_PATH="loader:seen/targets/x86_64-linux/lib")
    for via, path in paths.items():
        assert world.run("report(where('addon'))") == (path, via)
        os.remove(path)


def test_a_library_in_the_process_comes_first(world):
    world.library(f"{WHEEL_13}/libnamed.so.13")
    other = world.library("other/libnamed.so.13")
    assert world.run(f"""
        theirs = ctypes.CDLL({other!r})
        ours = load("named")
        report(*where("named"), ours.was_already_loaded_from_elsewhere, ours._handle_uint == theirs._handle)
    """) == (other, ELSEWHERE, True, True)


def test_symbols_are_reachable_by_handle_and_globally(world):
    world.library(f"{WHEEL_13}/libnamed.so.13")
    assert world.run("""
        report(ctypes.CDLL("", handle=load("named")._handle_uint).answer(), ctypes.CDLL(None).answer())
    """) == (42, 42)


def test_one_result_per_library_until_the_cache_is_cleared(world):
    world.library(f"{WHEEL_13}/libnamed.so.13")
    assert world.run("""
        first = load("named")
        same = first is load("named") is load("named", cuda_major=13)
        load.cache_clear()
        report(same, first.was_already_loaded_from_elsewhere, load("named").found_via)
    """) == (True, False, ELSEWHERE)


def test_a_failure_is_not_remembered(world):
    path = world.library("staged/libnamed.so.13")
    assert world.run(f"""
        before = failure("named")[0]
        os.renames({path!r}, "{WHEEL_13}/libnamed.so.13")
        report(before, load("named").found_via)
    """) == ("DynamicLibNotFoundError", "site-packages")


@pytest.mark.parametrize("name", ["named", "alike"])
@pytest.mark.parametrize(
    ("bindings", "asked", "expected"),
    [(None, None, 13), (None, 12, 12), ("12.9.100", None, 12), ("12.9.100", 13, 13), ("14.0.0", None, 13)],
)
def test_choice_of_major(world, name, bindings, asked, expected):
    paths = {
        major: world.library(f"{folder}/lib{name}.so.{major if name == 'named' else 1}")
        for major, folder in [(13, WHEEL_13), (12, WHEEL_12)]
    }
    if bindings:
        world.bindings(bindings)
    assert world.run(f"report(load({name!r}, cuda_major={asked}).abs_path)") == paths[expected]


def test_the_version_file_of_nvidias_bindings_is_understood(world):
    world.library(f"{WHEEL_13}/libnamed.so.13")
    older = world.library(f"{WHEEL_12}/libnamed.so.12")
    world.file("site-packages/cuda/bindings/_version.py", "__version__: str\n__version__ = version = '12.9.11'\n")
    assert world.run("report(load('named').abs_path)") == older


def test_the_major_of_the_bindings_outranks_the_search_order_but_does_not_bind(world):
    wheel = world.library(f"{WHEEL_12}/libnamed.so.12")
    toolkit = world.library("toolkit/lib64/libnamed.so.13")
    world.set(CUDA_PATH="toolkit")
    assert world.run("report(load('named').abs_path)") == wheel
    world.bindings("13.5.100")
    assert world.run("report(load('named').abs_path)") == toolkit
    os.remove(toolkit)
    assert world.run("report(load('named').abs_path)") == wheel


def test_a_loaded_library_of_another_major_is_neither_returned_nor_called(world):
    source = "int inner(void) { return %d; } int answer(void) { return inner(); }"
    world.library(f"{WHEEL_13}/libalike.so.1", source=source % 13)
    world.library(f"{WHEEL_12}/libalike.so.1", source=source % 12)
    assert world.run("""
        report([ctypes.CDLL("", handle=load("alike", cuda_major=m)._handle_uint).answer() for m in (13, 12, 13)])
    """) == [13, 12, 13]


@pytest.mark.parametrize(
    ("root", "evidence", "content"),
    [
        ("toolkit", "include/cuda_runtime_api.h", "#define CUDART_VERSION  12090\n"),
        ("toolkit", "lib64/libcudart.so.12", ""),
        ("toolkit", "conda-meta/cuda-version-12.9-h0_3.json", ""),
        ("cuda-12.9", "README", ""),
        ("CUDA/v12.9", "README", ""),
    ],
)
def test_a_file_takes_the_major_of_its_installation(world, root, evidence, content):
    path = world.library(f"{root}/lib64/libalike.so.1")
    world.file(f"{root}/{evidence}", content)
    (world.root / "link").symlink_to(world.root / root)
    world.set(CUDA_PATH="link")
    (_, message), found = world.run("report(failure('alike', cuda_major=13), where('alike', cuda_major=12)[0])")
    assert "libalike.so.1, which belongs to CUDA 12" in message
    assert os.path.samefile(found, path)


def test_wheels_that_share_a_folder_are_told_apart_by_their_names(world):
    path = world.library("site-packages/addon/lib/libaddon.so.1")
    world.file("site-packages/addon_cu12-1.0.dist-info/RECORD")
    (_, message), found = world.run("report(failure('addon', cuda_major=13), where('addon', cuda_major=12)[0])")
    assert 'pip install "addon-cu13"' in message
    assert found == path


def test_a_file_of_unknown_major_is_accepted(world):
    path = world.library("build/libalike.so.1")
    world.set(LD_LIBRARY_PATH="build")
    assert world.run("report(where('alike', cuda_major=12))") == (path, "system-search")


def test_the_loader_is_steered_past_another_major_without_loading_it(world):
    world.toolkit("new", 13)
    world.toolkit("old", 12)
    wrong, right = world.library("new/lib64/libalike.so.1"), world.library("old/lib64/libalike.so.1")
    world.set(LD_LIBRARY_PATH="new/lib64:old/lib64")
    assert world.run(f"""
        report(*where("alike", cuda_major=12), os.fsencode({wrong!r}) in open("/proc/self/maps", "rb").read())
    """) == (right, "system-search", False)


@pytest.mark.parametrize("variable", ["CUDA_PATH", "LD_LIBRARY_PATH"])
def test_dependencies_come_first_and_from_the_same_toolkit(world, variable):
    world.library(f"{WHEEL_13}/libnamed.so.13")
    world.library(f"{WHEEL_12}/libnamed.so.12")
    world.toolkit("toolkit", 12)
    lower = world.library("toolkit/lib64/libnamed.so.12")
    upper = world.library("toolkit/lib64/libupper.so.1", links=[lower])
    world.set(**{variable: "toolkit" if variable == "CUDA_PATH" else "toolkit/lib64"})
    assert world.run("""
        report(load("upper").abs_path, load("named").abs_path, load("named").was_already_loaded_from_elsewhere)
    """) == (upper, lower, False)


def test_a_system_library_gets_its_dependencies_from_wheels(world):
    lower = world.library(f"{WHEEL_13}/libnamed.so.13")
    plugin = world.library("loader/libplugin.so.1", links=[lower])
    world.set(LD_LIBRARY_PATH="loader")
    assert world.run("report(where('plugin'))") == (plugin, "system-search")  # Its optional dependency is absent.


def test_an_optional_dependency_is_loaded_when_present(world):
    world.library(f"{WHEEL_13}/libnamed.so.13")
    optional = world.library(f"{WHEEL_13}/libalike.so.1")
    world.library("site-packages/addon/lib/libplugin.so.1", links=[optional])
    assert world.run("report(load('plugin').found_via)") == "site-packages"


def test_a_dependency_of_another_major_will_not_do(world):
    upper = world.library(f"{WHEEL_12}/libupper.so.1")
    world.library(f"{WHEEL_13}/libnamed.so.13")
    kind, message = world.run("report(failure('upper'))")
    assert kind == "DynamicLibNotFoundError"
    assert f"{upper} needs 'named'" in message
    assert "libnamed.so.12" in message


def test_the_driver_comes_only_from_the_loader(world):
    for folder in ("conda/lib", "toolkit/lib64"):
        world.library(f"{folder}/libdriver.so.1")
    world.set(CONDA_PREFIX="conda", CUDA_PATH="toolkit")
    assert "display driver" in world.run("report(failure('driver'))")[1]
    world.toolkit("toolkit", 13)
    world.set(LD_LIBRARY_PATH="toolkit/lib64")
    assert world.run("report(load('driver', cuda_major=12).found_via)") == "system-search"


@pytest.mark.parametrize(("name", "filename"), [("cuda", "libcuda.so.1"), ("nvml", "libnvidia-ml.so.1")])
def test_driver_file_names(world, name, filename):
    path = world.library(f"loader/{filename}")
    world.set(LD_LIBRARY_PATH="loader")
    assert world.run(f"report(where({name!r}))") == (path, "system-search")


def test_the_working_directory_is_not_searched(world):
    world.library("nvidia/cu13/lib/libnamed.so.13")
    world.library("lib/libnamed.so.13")
    world.env.update(CONDA_PREFIX="", CUDA_PATH="")
    assert world.run("sys.path[:0] = ['', '.']; report(failure('named')[0])") == "DynamicLibNotFoundError"


def test_nvrtc_can_open_its_builtins_without_a_run_path(world):
    world.library(f"{WHEEL_13}/libnvrtc.so.13")
    world.library(f"{WHEEL_13}/libnvrtc-builtins.so.13.99")
    assert world.run("load('nvrtc'); report(ctypes.CDLL('libnvrtc-builtins.so.13.99').answer())") == 42


def test_not_found_says_where_it_looked_and_what_to_install(world):
    world.set(CONDA_PREFIX="conda", CUDA_HOME="toolkit")
    kind, message = world.run("report(failure('named', cuda_major=12))")
    assert kind == "DynamicLibNotFoundError"
    for part in ("libnamed.so.12", world.site / "nvidia/fake", world.root / "conda", world.root / "toolkit", "loader"):
        assert str(part) in message
    assert message.endswith('pip install "cuda-toolkit[fake]==12.*"')


def test_a_broken_file_is_reported_rather_than_passed_over(world):
    broken = world.file(f"{WHEEL_13}/libnamed.so.13", "not a library")
    world.library("toolkit/lib64/libnamed.so.13")
    world.set(CUDA_PATH="toolkit")
    kind, message = world.run("report(failure('named'))")
    assert kind == "DynamicLibNotFoundError"
    assert f"{broken}, but could not load it" in message


def test_the_loaders_own_complaint_is_passed_on(world):
    world.library("loader/libnamed.so.13", links=[world.library("hidden/libhidden.so.1")])
    world.set(LD_LIBRARY_PATH="loader")
    assert "libhidden.so.1" in world.run("report(failure('named'))")[1]


def test_racing_threads_share_one_load(world):
    world.library(f"{WHEEL_13}/libupper.so.1", links=[world.library(f"{WHEEL_13}/libnamed.so.13")])
    assert world.run("""
        from concurrent.futures import ThreadPoolExecutor
        from threading import Barrier
        sys.setswitchinterval(1e-6)
        barrier = Barrier(8)
        def race(name):
            barrier.wait()
            return load(name)
        results = list(ThreadPoolExecutor(8).map(race, ["upper", "named"] * 4))
        report(len({id(result) for result in results}), {result.found_via for result in results})
    """) == (2, {"site-packages"})


def test_a_child_forked_during_a_load_can_load(world):
    world.library(f"{WHEEL_13}/libnamed.so.13")
    world.library(f"{WHEEL_13}/libalike.so.1")
    exit_status = world.run("""
        import signal, threading, warnings
        from cuda.pathfinder import _loader_linux
        warnings.simplefilter("ignore", DeprecationWarning)
        loading, forking, real_load = threading.Event(), threading.Event(), _loader_linux.load
        def slow_load(*args, **kwargs):
            loading.set()
            forking.wait()
            return real_load(*args, **kwargs)
        _loader_linux.load = slow_load
        os.register_at_fork(before=forking.set)
        threading.Thread(target=load, args=["named"]).start()
        loading.wait()
        if not os.fork():
            signal.alarm(60)
            os._exit({load("alike").found_via, load("named").found_via} != {"site-packages"})
        report(os.wait()[1])
    """)
    assert exit_status == 0
