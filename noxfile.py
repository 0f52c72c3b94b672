"""The front door. `nox -l` lists the sessions, and `python bootstrap.py` runs nox where it is not installed."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
TOOLKITS = tomllib.loads((ROOT / "shared_codegen" / "toolkits.toml").read_text("utf-8-sig"))
MAJORS = sorted(TOOLKITS, key=int)
NEWEST = MAJORS[-1]

LIBCLANG = "libclang==18.1.1"
CYTHON = "Cython>=3.3,<3.4"
MYPY = "mypy==2.5.0"
LINTERS = ["ruff==0.17.8", "cython-lint==0.22.1", MYPY]
TEST_TOOLS = ["pytest>=8", "hypothesis", "numpy", "setuptools", CYTHON, LIBCLANG, MYPY]
PEER = ["cuda-bindings==13.5.1", "cuda-core==1.3.1", "cuda-pathfinder==1.10.2"]

nox.needs_version = ">=2025.5"
nox.options.reuse_venv = "yes"
nox.options.envdir = f".nox/{sys.implementation.cache_tag}{getattr(sys, 'abiflags', '')}"
nox.options.sessions = ["lint", *(f"test-{major}" for major in MAJORS)]


def toolkit(major: str, parts: list[str]) -> str:
    return f"cuda-toolkit[{','.join(parts)}]=={TOOLKITS[major]['version']}"


def wheel_folder(major: str) -> Path:
    return ROOT / "dist" / f"cu{major}"


def build_wheel(session: nox.Session, package: str, major: str) -> None:
    """Not isolated, so that a second build only compiles what changed."""
    requirements = nox.project.load_toml(ROOT / package / "pyproject.toml")["build-system"]["requires"]
    session.install("--quiet", "build", *requirements)
    # With these, ccache also hits from another checkout.
    environment = {"CCACHE_BASEDIR": str(ROOT), "CCACHE_NOHASHDIR": "1", "CUDA_CORE_BUILD_MAJOR": major}
    command = ["python", "-m", "build", "--wheel", "--no-isolation", "--outdir", str(wheel_folder(major)), package]
    session.run(*command, env=environment, silent=True)


def our_packages(major: str) -> list[str]:
    return ["cuda-pathfinder", f"cuda-bindings=={major}.*", "cuda-core"]


def install_wheels(session: nox.Session, major: str) -> None:
    """Only ever ours: NVIDIA's packages on the index have the same names."""
    source = ["--no-index", "--find-links", str(wheel_folder(major))]
    session.install("--quiet", "--force-reinstall", "--no-deps", *source, *our_packages(major))


def build(session: nox.Session, major: str) -> None:
    for package in ("cuda_pathfinder", f"cuda_bindings_{major}", "cuda_core"):
        build_wheel(session, package, major)
    session.log(f"The wheels are in {wheel_folder(major).relative_to(ROOT)}")


def test(session: nox.Session, major: str) -> None:
    pins = TOOLKITS[major]
    parts = {*pins["build_parts"], *pins["library_parts"], *pins["test_parts"]}
    parts |= set(pins["linux_library_parts"] if sys.platform == "linux" else ())
    session.install("--quiet", *TEST_TOOLS, toolkit(major, sorted(parts)), *pins["test_pins"])
    install_wheels(session, major)
    session.run("pytest", *session.posargs)


def add_sessions(major: str) -> None:
    @nox.session(name=f"build-{major}")
    def build_major(session: nox.Session) -> None:
        """Build this major's wheels into dist/."""
        build(session, major)

    @nox.session(name=f"test-{major}", requires=[f"build-{major}"])
    def test_major(session: nox.Session) -> None:
        """Run the tests on this major's wheels. Arguments go to pytest."""
        test(session, major)


for each in MAJORS:
    add_sessions(each)


@nox.session
def regen(session: nox.Session) -> None:
    """Write the bindings from CUDA's headers. With `-- --check`, fail if they are out of date."""
    session.install("--quiet", LIBCLANG)
    with session.chdir("shared_codegen"):
        session.run("python", "-m", "bindgen", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff and cython-lint on everything hand-written, and mypy on the source."""
    session.install("--quiet", *LINTERS, "nox", "types-setuptools", "numpy==2.3.*", CYTHON)
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    folders = [
        path for path in ROOT.iterdir() if path.name.startswith(("shared_", "cuda_")) and path.name[-1].isalpha()
    ]
    cython_files = [
        str(path.relative_to(ROOT))
        for folder in folders
        for path in sorted(folder.rglob("*.p[xy][xdi]"))
        if path.suffix != ".pyi" and "build" not in path.parts[len(ROOT.parts) :]
    ]
    session.run("cython-lint", *cython_files)
    session.run("mypy")
    # These have the same module names as files of the run above.
    others = ["cuda_bindings_12/cuda", "cuda_bindings_12/_cuda_bindings_legacy.py", "cuda_core/setup.py"]
    search_path = os.pathsep.join(["cuda_pathfinder", "cuda_bindings_12", "cuda_core/build_support"])
    options = ["--config-file=", "--strict", "--explicit-package-bases", "--python-version=3.12"]
    session.run("mypy", *options, *others, env={"MYPYPATH": search_path})


@nox.session(requires=[f"build-{NEWEST}"])
def demo(session: nox.Session) -> None:
    """Compile a kernel, and launch it if there is a GPU."""
    session.install("--quiet", "numpy", toolkit(NEWEST, ["nvrtc"]))
    install_wheels(session, NEWEST)
    session.run("python", "examples/core_saxpy.py")


@nox.session(requires=[f"build-{NEWEST}"])
def bench(session: nox.Session) -> None:
    """Time our bindings beside NVIDIA's. Arguments go to benchmarks/run.py."""
    folder = Path(session.create_tmp())
    ours, peer = folder / "ours", folder / "peer"
    shutil.rmtree(ours, ignore_errors=True)
    source = ["--no-index", "--find-links", str(wheel_folder(NEWEST))]
    session.install("--quiet", "--target", str(ours), "--no-deps", *source, *our_packages(NEWEST))
    session.install("--quiet", "--target", str(ours), "numpy")
    if not peer.exists():
        session.install("--quiet", "--target", str(peer), *PEER)
    session.run("python", "benchmarks/run.py", "--ours", str(ours), "--peer", str(peer), *session.posargs)
