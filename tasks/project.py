"""What every task needs to know: the majors, the pinned tools, and where the wheels are."""

import runpy
import shutil
import tomllib
from collections.abc import Callable
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parents[1]
TOOLKITS = tomllib.loads((ROOT / "shared_codegen" / "toolkits.toml").read_text("utf-8-sig"))
MAJORS = sorted(TOOLKITS, key=int)
NEWEST = MAJORS[-1]
PACKAGE_FOLDERS = ["cuda_pathfinder", *(f"cuda_bindings_{major}" for major in MAJORS), "cuda_core"]

GLIBC = "2.28"  # The oldest that released wheels install on.
LIBCLANG = "libclang==18.1.1"
CYTHON = "Cython>=3.3,<3.4"
MYPY = "mypy==2.5.0"
LINTERS = ["ruff==0.17.8", "cython-lint==0.22.1", MYPY]
TEST_TOOLS = ["pytest>=8", "pytest-xdist", "hypothesis", "numpy", "ml_dtypes", "distributed", "nvtx", "setuptools"]
TEST_TOOLS += [CYTHON, LIBCLANG, MYPY]
PEER = ["cuda-bindings==13.5.1", "cuda-core==1.3.1", "cuda-pathfinder==1.10.2"]


def toolkit(major: str, parts: list[str]) -> str:
    return f"cuda-toolkit[{','.join(parts)}]=={TOOLKITS[major]['version']}"


def wheel_folder(major: str) -> Path:
    return ROOT / "dist" / f"cu{major}"


def package_folders(major: str) -> list[str]:
    return ["cuda_pathfinder", f"cuda_bindings_{major}", "cuda_core"]


def majors_of(folder: str) -> list[str]:
    """The majors that a package is compiled for: none, if it is pure Python."""
    return [major for major in MAJORS if folder in (f"cuda_bindings_{major}", "cuda_core")]


def version_file(folder: str) -> Path:
    (path,) = (ROOT / folder).glob("cuda/*/_version.py")
    return path


def version_of(folder: str) -> str:
    return str(runpy.run_path(str(version_file(folder)))["__version__"])


def archive_stem(folder: str) -> str:
    """How the names of a package's sdist and wheels begin, such as `cuda_bindings-13.5.100`."""
    return f"{folder.rstrip('_0123456789')}-{version_of(folder)}"


def our_packages(major: str) -> list[str]:
    return ["cuda-pathfinder", f"cuda-bindings=={major}.*", "cuda-core"]


def install_wheels(session: nox.Session, major: str) -> None:
    """Only ever ours: NVIDIA's packages on the index have the same names."""
    source = ["--no-index", "--find-links", str(wheel_folder(major))]
    session.install("--quiet", "--force-reinstall", "--no-deps", *source, *our_packages(major))


def conda_environment(session: nox.Session, name: str, packages: list[str], platform: str = "") -> Path:
    """Programs from conda-forge, which are fetched once."""
    prefix = ROOT / ".tools" / name
    record, wanted = prefix / "wanted.txt", " ".join(packages)
    if not record.exists() or record.read_text("utf-8") != wanted:
        if not shutil.which("micromamba"):
            session.error(f"Install micromamba (https://mamba.readthedocs.io), which fetches {wanted} for this task.")
        shutil.rmtree(prefix, ignore_errors=True)
        options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels", "--channel", "conda-forge"]
        options += ["--platform", platform] if platform else []
        session.run("micromamba", "create", *options, *packages, external=True)
        record.write_text(wanted, "utf-8")
    return prefix


def add_for_each_major(name: str, task: Callable[[nox.Session, str], None], *, needs_wheels: bool = True) -> None:
    """Offer a task as `name-12`, `name-13` and so on."""

    def add(major: str) -> None:
        def run(session: nox.Session) -> None:
            task(session, major)

        run.__doc__ = task.__doc__
        nox.session(name=f"{name}-{major}", requires=[f"build-{major}"] if needs_wheels else [])(run)

    for major in MAJORS:
        add(major)
