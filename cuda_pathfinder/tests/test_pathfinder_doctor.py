"""`python -m cuda.pathfinder`. The drivers and libraries here are fakes."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from doctor_world import Machine
from pathfinder_world import clean_environment, run_python

from cuda.pathfinder._doctor import remedies

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fake libraries are ELF files")

REINSTALL_BINDINGS = 'pip install --force-reinstall --no-deps --find-links dist/cu13 "cuda-bindings>=13.5.101,==13.5.*"'
COMPILERS_13 = 'pip install "cuda-toolkit[cccl,crt,cudart,nvfatbin,nvjitlink,nvrtc,nvvm]==13.*'
CRASH = "__attribute__((constructor)) static void start(void) { *(volatile int *)0 = 0; }"


def system_has(filename):
    command = [sys.executable, "-c", f"import ctypes; ctypes.CDLL({filename!r})"]
    return subprocess.run(command, env=clean_environment(), capture_output=True).returncode == 0


def verdicts(report):
    return [(finding["severity"], finding["code"]) for finding in report["findings"]]


def named(rows, name):
    (row,) = (row for row in rows if row["name"] == name)
    return row


@pytest.fixture
def bare(tmp_path):
    return Machine(tmp_path.resolve() / "a place with spaces [é]")


@pytest.fixture
def machine(bare):
    """A healthy one."""
    bare.driver()
    bare.nvrtc()
    bare.our_bindings()
    bare.our_core()
    return bare


def test_a_healthy_machine(machine):
    report = machine.examine()
    assert report["findings"] == []
    assert report["driver"] == {
        "status": "ok",
        "path": str(machine.root / "driver/libcuda.so.1"),
        "cuda_version": "13.5",
        "gpus": [
            {"name": "Fake A", "compute_capability": "8.6", "memory_bytes": 10 << 30},
            {"name": "Fake B", "compute_capability": "9.6", "memory_bytes": 11 << 30},
        ],
        "error": None,
    }
    assert named(report["libraries"], "nvrtc") == {
        "name": "nvrtc",
        "status": "ok",
        "path": str(machine.site / "nvidia/cu13/lib/libnvrtc.so.13"),
        "found_via": "site-packages",
        "version": "13.5",
        "cuda_major": 13,
        "package": "nvidia-cuda-nvrtc",
        "error": None,
    }
    assert named(report["libraries"], "nvml")["version"] == "580.1.2"
    assert [(each["name"], each["version"], each["ours"]) for each in report["packages"]] == [
        ("cuda-bindings", "13.5.100", True),
        ("cuda-core", "1.3.100+cu13", True),
        ("nvidia-cuda-nvrtc", "13.5.7", False),
    ]


def test_the_text_has_the_facts_and_the_commands(machine):
    machine.driver(13000)
    machine.env["PYTHONIOENCODING"] = "ascii"
    done = machine.doctor()
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert (done.returncode, done.stderr, lines[-1]) == (0, "", "Found no problems.")
    assert "1 Fake B compute capability 9.6 11.0 GiB" in lines
    assert f"nvrtc 13.5 site-packages {machine.site}/nvidia/cu13/lib/libnvrtc.so.13" in lines
    assert COMPILERS_13 + ',<13.1" "nvidia-nvjitlink<13.1"' in lines


def test_a_library_that_cannot_state_its_version_has_its_files(machine):
    real = machine.library("toolkit/lib64/libcurand.so.10.4.0.35")
    os.symlink(real, machine.root / "toolkit/lib64/libcurand.so.10")
    machine.set(LD_LIBRARY_PATH=os.pathsep.join(["driver", "toolkit/lib64"]))
    library = named(machine.examine()["libraries"], "curand")
    assert (library["version"], library["found_via"]) == ("10.4.0.35", "system-search")


def test_no_driver(bare):
    if system_has("libcuda.so.1"):
        pytest.skip("this machine has a driver")
    report = bare.examine()
    assert verdicts(report) == [("problem", "no-driver")]
    assert report["findings"][0]["commands"][0].startswith("sudo ubuntu-drivers install")


def test_a_driver_that_does_not_start(machine):
    machine.driver(init="return 803")
    (finding,) = machine.examine()["findings"]
    assert finding["code"] == "broken-driver"
    assert "cuInit failed with CUDA_ERROR_SYSTEM_DRIVER_MISMATCH (803)" in finding["message"]


def test_a_toolkits_stub_in_place_of_the_driver(machine):
    machine.driver(init="return 34", folder="lib64/stubs")
    machine.set(LD_LIBRARY_PATH="lib64/stubs")
    assert [finding["commands"] for finding in machine.examine()["findings"]] == [["unset LD_LIBRARY_PATH"]]


def test_hidden_gpus(machine):
    machine.driver(init="return 100")
    machine.env["CUDA_VISIBLE_DEVICES"] = ""
    (finding,) = machine.examine()["findings"]
    assert (finding["code"], finding["commands"]) == ("no-gpu", ["unset CUDA_VISIBLE_DEVICES"])


def test_a_driver_of_an_older_minor_is_no_problem(machine):
    machine.driver(13000)
    report = machine.examine()
    assert verdicts(report) == [("warning", "new-compiler"), ("note", "old-driver")]
    assert report["findings"][0]["commands"] == [COMPILERS_13 + ',<13.1" "nvidia-nvjitlink<13.1"']


def test_a_driver_of_an_older_major(machine):
    machine.driver(12080)
    report = machine.examine()
    assert verdicts(report) == [("problem", "old-driver"), ("problem", "new-compiler")]
    assert report["findings"][0]["commands"] == [
        'pip install --find-links dist/cu12 "cuda-core[cu12]>=1.3.100,==1.3.*"',
    ]


def test_a_driver_older_than_every_major(machine):
    machine.driver(11080)
    findings = machine.examine()["findings"]
    assert [finding["commands"][0].split()[1] for finding in findings] == ["ubuntu-drivers", "ubuntu-drivers"]


def test_a_newer_driver_runs_the_older_major_beside_the_newer_ones_libraries(bare):
    bare.driver(13000)
    bare.our_bindings("12.9.100")
    bare.nvrtc(13, 5)
    path = bare.nvrtc(12, 9)
    report = bare.examine()
    assert (report["findings"], named(report["libraries"], "nvrtc")["path"]) == ([], path)


def test_core_and_bindings_of_different_majors(bare):
    bare.driver()
    bare.nvrtc()
    bare.our_bindings()
    bare.our_core(12, "raise ImportError('built for CUDA 12')")
    report = bare.examine()
    assert verdicts(report) == [("problem", "mixed-majors")]
    assert report["findings"][0]["commands"] == [
        'pip install --find-links dist/cu13 "cuda-core[cu13]>=1.3.100,==1.3.*"'
    ]


@pytest.mark.parametrize(("with_core", "severity"), [(True, "problem"), (False, "warning")])
def test_a_compiler_of_the_other_major(bare, with_core, severity):
    bare.driver()
    bare.nvrtc(12, 9)
    bare.our_bindings()
    if with_core:
        bare.our_core()
    report = bare.examine()
    assert verdicts(report) == [(severity, "mixed-majors")]
    assert report["findings"][0]["commands"] == [COMPILERS_13 + '"']


def test_no_compiler(bare):
    if system_has("libnvrtc.so.13"):
        pytest.skip("this machine has NVRTC")
    bare.driver()
    bare.our_bindings()
    bare.our_core()
    assert verdicts(bare.examine()) == [("warning", "no-compiler")]


@pytest.mark.parametrize("damage", ["theirs over ours", "ours over theirs", "left over", "changed", "removed"])
def test_mixed_files_and_their_remedy(machine, damage):
    if "theirs" in damage:
        machine.their_bindings()
    if damage == "ours over theirs":
        machine.our_bindings()
    elif damage == "left over":
        machine.file("site-packages/cuda/bindings/_lib/theirs.so")
    elif damage == "changed":
        machine.file("site-packages/cuda/bindings/driver.py", "# theirs")
    elif damage == "removed":
        (machine.site / "cuda/bindings/__init__.py").unlink()
    report = machine.examine()
    assert verdicts(report) == [("problem", "mixed-files")]
    remove, install = report["findings"][0]["commands"]
    assert install == REINSTALL_BINDINGS
    subprocess.run(["sh", "-c", remove], check=True)
    assert [path.name for path in machine.site.rglob("*bindings*")] == []


def test_an_old_cuda_python_that_claims_the_same_files(machine):
    machine.install("cuda_python", "12.6.1", {"cuda/bindings/old.py": ""})
    (finding,) = machine.examine()["findings"]
    assert (finding["code"], finding["commands"][0]) == ("mixed-files", "pip uninstall --yes cuda-python")


def test_their_package_later_on_the_path_does_no_harm(machine):
    machine.their_bindings(site="later")
    machine.set(SITES=os.pathsep.join(["site-packages", "later"]))
    assert machine.examine()["findings"] == []


def test_their_package_earlier_on_the_path(machine):
    machine.their_bindings(site="earlier")
    machine.set(SITES=os.pathsep.join(["earlier", "site-packages"]))
    report = machine.examine()
    assert verdicts(report) == [("warning", "mixed-packages")]
    assert named(report["modules"], "cuda.bindings")["version"] == "13.5.1"


@pytest.mark.parametrize(
    ("damage", "reason"),
    [("crashes", "crashed with SIGSEGV"), ("empty", "file too short"), ("truncated", "SIGBUS|could not load")],
)
def test_a_broken_library(machine, damage, reason):
    path = machine.nvrtc(extra_source=CRASH if damage == "crashes" else "")
    if damage != "crashes":
        os.truncate(path, 2000 if damage == "truncated" else 0)
    (finding,) = machine.examine()["findings"]
    assert (finding["severity"], finding["code"]) == ("problem", "broken-library")
    assert path in finding["message"]
    assert any(words in finding["message"] for words in reason.split("|"))
    assert finding["commands"] == ['pip install --force-reinstall --no-deps "nvidia-cuda-nvrtc==13.5.7"']


def test_a_broken_library_that_our_packages_do_not_load(machine):
    machine.file("site-packages/nvidia/cu13/lib/libcublasLt.so.13", "not a library")
    assert verdicts(machine.examine()) == [("warning", "broken-library")]


def test_an_empty_file_for_a_driver(bare):
    path = bare.file("driver/libcuda.so.1")
    report = bare.examine()
    assert (verdicts(report), report["driver"]["path"]) == ([("problem", "broken-driver")], path)
    assert "file too short" in report["driver"]["error"]


def test_a_driver_that_hangs(bare):
    bare.driver(init="extern int pause(void); for (;;) pause()")
    driver = bare.examine("--timeout", "3")["driver"]
    assert (driver["status"], driver["error"]) == ("broken", "it did not answer within 3 seconds")


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def (", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("raise RuntimeError()", "RuntimeError"),
        ("import os; print('noise', flush=True); os.abort()", "crashed with SIGABRT, after printing: noise"),
        ("import os; os._exit(0)", "ended its process with status 0"),
    ],
)
def test_a_package_that_cannot_be_imported(machine, code, reason):
    machine.our_bindings(code=code)
    (finding,) = machine.examine()["findings"]
    assert (finding["code"], finding["commands"]) == ("broken-package", [REINSTALL_BINDINGS])
    assert reason in finding["message"]


def test_their_pathfinder_over_ours(machine):
    """Their __init__ runs first. It imports from these folders, which a module of the same name would hide."""
    machine.own_pathfinder()
    folders = ("_binaries", "_dynamic_libs", "_headers", "_static_libs", "_utils")
    files = {f"cuda/pathfinder/{folder}/theirs.py": "" for folder in folders}
    files["cuda/pathfinder/__init__.py"] = "".join(f"import cuda.pathfinder.{folder}.theirs\n" for folder in folders)
    files["cuda/pathfinder/_version.py"] = "__version__ = version = '1.99.2'"
    machine.install("cuda_pathfinder", "1.99.2", files)
    (finding,) = machine.examine()["findings"]
    assert finding["code"] == "mixed-files"
    assert finding["commands"][-1].endswith('"cuda-pathfinder>=1.10.100,==1.10.*"')


def test_pathfinder_itself_is_damaged(bare):
    bare.own_pathfinder()
    (bare.site / "cuda/pathfinder/_search.py").unlink()
    (finding,) = bare.examine()["findings"]
    assert "itself damaged (ModuleNotFoundError: No module named 'cuda.pathfinder._search')" in finding["message"]


def test_core_without_bindings(bare):
    bare.driver()
    bare.nvrtc(12, 9)
    bare.our_core(12, "import cuda.bindings")
    (finding,) = bare.examine()["findings"]
    assert finding["commands"][-1] == 'pip install --find-links dist/cu12 "cuda-core[cu12]>=1.3.100,==1.3.*"'


@pytest.mark.parametrize(
    ("name", "content"), [("METADATA", b"\xff\xfe\0\1"), ("METADATA", None), ("RECORD", b'"\0' * 99)]
)
def test_damaged_metadata(machine, name, content):
    path = machine.our_bindings() / name
    path.unlink()
    if content:
        path.write_bytes(content)
    report = machine.examine()
    assert verdicts(report) == [("warning", "broken-metadata")]
    assert report["findings"][0]["commands"][-1] == REINSTALL_BINDINGS


@pytest.mark.parametrize("timeout", ["0", "nan", "inf", "soon"])
def test_a_bad_timeout(bare, timeout):
    done = bare.doctor("--timeout", timeout)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"--timeout: invalid seconds value: '{timeout}'" in done.stderr


@pytest.mark.parametrize("major", [12, 13])
def test_the_remedies_require_what_the_packages_do(major):
    root = Path(__file__).parents[2]
    project = tomllib.loads((root / "cuda_core/pyproject.toml").read_text())["project"]
    assert remedies.requirement("cuda-bindings", major, "all") == project["optional-dependencies"][f"cu{major}"][0]
    for part in ("core", "pathfinder"):
        release = remedies.requirement(f"cuda-{part}", major).rpartition("==")[2].rstrip("*")
        assert f'"{release}' in (root / f"cuda_{part}/cuda/{part}/_version.py").read_text()


def test_importing_pathfinder_imports_none_of_the_doctor():
    code = "import sys, cuda.pathfinder; report([name for name in sys.modules if 'pathfinder.' in name])"
    assert run_python(code) == []
