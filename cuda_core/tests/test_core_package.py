"""Importing, errors and the stubs. No GPU is needed."""

import ast
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import cuda.core
from cuda.bindings import driver, nvrtc, runtime
from cuda.core import CUDAError, CUDAOutOfMemoryError, Host, NVRTCError, utils
from cuda.core._utils.cuda_utils import handle_return

pytestmark = pytest.mark.no_driver


@pytest.mark.ours_only
@pytest.mark.parametrize("module", [cuda.core, utils])
def test_every_public_name_loads_and_stays(module):
    for name in module.__all__:
        assert getattr(module, name) is vars(module)[name]
        assert name in dir(module)
    assert not hasattr(module, "no_such_name")


@pytest.mark.ours_only
def test_import_loads_almost_nothing(run_python):
    loaded = run_python("import sys; before = {*sys.modules}; import cuda.core; print(*{*sys.modules} - before)")
    assert {name.rpartition(".")[2] for name in loaded.split()} <= {
        *("cuda", "core", "bindings", "_version", "_lazy", "_aliases", "_build_info")
    }


@pytest.mark.ours_only
def test_the_launch_path_imports_nothing_heavy(run_python):
    loaded = run_python("""
        import sys
        before = {*sys.modules}
        from cuda.core import Buffer, Device, DeviceMemoryResource, LaunchConfig, LegacyPinnedMemoryResource, launch
        print(*{*sys.modules} - before)
    """)
    assert not {"numpy", "typing", "dataclasses", "enum", "re", "ctypes", "cuda.pathfinder"} & set(loaded.split())


@pytest.mark.ours_only
def test_the_other_major_is_refused_with_the_fix(run_python):
    other = 12 if driver.CUDA_VERSION >= 13000 else 13
    message = run_python(f"""
        import cuda.bindings
        cuda.bindings.__version__ = "{other}.1.100"
        try:
            import cuda.core
        except ImportError as error:
            print(error)
    """)
    assert f"built for CUDA {driver.CUDA_VERSION // 1000}" in message
    assert f'pip install --find-links dist/cu{other} "cuda-core=={cuda.core.__version__}+cu{other}"' in message


@pytest.mark.parametrize("name", ["Buffer", "Context", "Event", "Kernel", "Stream"])
def test_handles_cannot_be_made_directly(name):
    with pytest.raises(RuntimeError, match="directly"):
        getattr(cuda.core, name)()


def test_handle_return_unpacks_outputs():
    success = driver.CUresult.CUDA_SUCCESS
    assert [handle_return((success, *outputs)) for outputs in ((), (1,), (1, 2))] == [None, 1, (1, 2)]


def test_handle_return_names_the_status():
    with pytest.raises(CUDAError, match="cudaErrorInvalidValue"):
        handle_return((runtime.cudaError_t.cudaErrorInvalidValue,))
    with pytest.raises(CUDAOutOfMemoryError):
        handle_return((runtime.cudaError_t.cudaErrorMemoryAllocation,))
    with pytest.raises(RuntimeError):
        handle_return((5,))


@pytest.mark.ours_only
def test_driver_errors_need_no_driver_and_may_be_unknown():
    from cuda.core._base.errors import driver_error

    with pytest.raises(MemoryError, match="CUDA_ERROR_OUT_OF_MEMORY"):
        handle_return((driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY,))
    assert "12345" in str(driver_error(12345))


@pytest.mark.ours_only
def test_a_failed_call_raises_what_handle_return_does_and_nothing_else():
    from cuda.core._compile import nvrtc as translated

    with pytest.raises(NVRTCError) as expected:
        handle_return(nvrtc.nvrtcGetPTXSize(0))
    with pytest.raises(NVRTCError) as raised:
        translated.get_ptx_size(prog=0)
    assert raised.value.args == expected.value.args
    assert raised.value.__context__ is None
    assert repr(nvrtc.nvrtcResult.NVRTC_ERROR_INVALID_PROGRAM) in str(raised.value)
    with pytest.raises(TypeError, match="prog"):
        translated.get_ptx_size("not a program")


def test_an_nvrtc_error_carries_the_log():
    program = handle_return(nvrtc.nvrtcCreateProgram(b"int x = no_such_thing;", b"a.cu", 0, [], []))
    with pytest.raises(NVRTCError, match="no_such_thing"):
        handle_return(nvrtc.nvrtcCompileProgram(program, 0, []), program)
    nvrtc.nvrtcDestroyProgram(program)


@pytest.mark.ours_only
def test_version_errors_name_both_versions(monkeypatch):
    from cuda.core._base import versions

    monkeypatch.setattr(versions, "_driver_version", 12020)
    versions.require_driver(12020, "This")
    with pytest.raises(RuntimeError, match=r"That needs a driver for CUDA 12\.4 .* CUDA 12\.2"):
        versions.require_cuda(12040, "That")
    with pytest.raises(NotImplementedError, match=f"CUDA 99.0 .* built for CUDA {versions.BUILD_MAJOR}"):
        versions.require_cuda(99000, "That")


@pytest.mark.ours_only
def test_device_properties_have_the_drivers_numbers():
    from cuda.core._objects.device_properties import DeviceProperties

    ours = {name: each.number for name, each in vars(DeviceProperties).items() if hasattr(each, "number")}
    members = driver.CUdevice_attribute.__members__
    known = {name.removeprefix("CU_DEVICE_ATTRIBUTE_").lower(): int(member) for name, member in members.items()}
    expected = {name: number for name, number in ours.items() if number < known["max"]}
    assert len(expected) > 130
    assert expected == {name: known[name] for name in expected}


def test_hosts_are_singletons():
    for make in (Host, lambda: Host(numa_id=1), Host.numa_current):
        assert make() is make() is pickle.loads(pickle.dumps(make()))
    assert len({Host(), Host(0), Host.numa_current()}) == 3
    assert (Host(2).numa_id, Host(2).is_numa_current, repr(Host(2))) == (2, False, "Host(numa_id=2)")


@pytest.mark.parametrize("arguments", [{"numa_id": -1}, {"numa_id": True}, {"numa_id": 0, "is_numa_current": True}])
def test_a_bad_host_is_refused(arguments):
    with pytest.raises(ValueError, match="numa_id"):
        Host(**arguments)


@pytest.mark.ours_only
@pytest.mark.skipif("t" not in getattr(sys, "abiflags", ""), reason="Python has a GIL")
def test_no_module_turns_the_gil_on():
    program = "import sys; from cuda.core import *; from cuda.core.utils import *; sys.exit(sys._is_gil_enabled())"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.ours_only
@pytest.mark.parametrize("module", [cuda.core, utils])
def test_the_stubs_name_what_exists(module):
    def public(names):
        return {name for name in names if not name.startswith("_")}

    def stub_of(module):
        return ast.parse(Path(module.__file__).with_name(Path(module.__file__).name.split(".")[0] + ".pyi").read_text())

    imported = {alias.asname for statement in stub_of(module).body for alias in getattr(statement, "names", ())}
    assert public(imported) - {"checkpoint", "graph", "system", "texture", "typing", "utils"} == set(module.__all__)
    for cls in filter(inspect.isclass, (getattr(module, name) for name in module.__all__)):
        home = sys.modules[cls.__module__]
        if not home.__file__.endswith(".py"):
            (node,) = (node for node in stub_of(home).body if getattr(node, "name", "") == cls.__name__)
            body = [member for member in node.body if not isinstance(member, ast.Expr | ast.If)]
            declared = {getattr(member, "name", None) or member.target.id for member in body}
            inherited = set(dir(cls.__base__)) if node.bases else set()
            assert public(declared | inherited) == public(dir(cls)), cls


@pytest.mark.ours_only
def test_the_pointer_alias_is_listed_before_it_is_made(run_python):
    output = run_python("""
        import sys
        import cuda.core.typing
        print("DevicePointerType" in dir(cuda.core.typing), "cuda.bindings.driver" in sys.modules)
        from cuda.core.typing import *
        from cuda.bindings import driver
        print(DevicePointerType == driver.CUdeviceptr | int | None, SourceCodeType.PTX)
    """)
    assert output.split() == ["True", "False", "True", "ptx"]
