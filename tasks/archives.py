"""Making sdists, and checking that sdists and wheels are fit to hand out."""

import shutil
import sys
import tarfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

import nox

from tasks.project import CYTHON, MAJORS, PACKAGE_FOLDERS, ROOT, archive_stem, package_folders, wheel_folder

ARCHIVE_TOOLS = ["build", "setuptools>=77", CYTHON, "twine>=6.1", "auditwheel>=6.8; sys_platform == 'linux'"]
# With no patcher, auditwheel can only change the tag. A wheel that needs a library grafted in fails.
REPAIR = ["auditwheel", "repair", "--patcher", "none", "--wheel-dir"]

_SOURCE_SUFFIXES = {".py", ".pyi", ".pyx", ".pxd", ".pxi", ".c", ".h", ".typed", ".pth"}
_LICENCES = {
    "cuda_pathfinder": ["LICENSE"],
    "cuda_bindings": ["LICENSE", "NOTICE.md", "NVIDIA-CUDA-RUNTIME.txt"],
    "cuda_core": ["LICENSE", "NOTICE.md"],
}


def source_files(package: Path) -> set[str]:
    paths = [*package.glob("*"), *package.glob("cuda/**/*"), *package.glob("build_support/*")]
    sources = (path for path in paths if path.suffix in _SOURCE_SUFFIXES and path.name != "_build_info.py")
    return {path.relative_to(package).as_posix() for path in sources}


def sdist_faults(sdist: Path, package: Path) -> list[str]:
    with tarfile.open(sdist) as archive:
        names = {member.name.partition("/")[2] for member in archive if member.isfile()}
    wanted = source_files(package) | {"pyproject.toml", "LICENSE", "CHANGELOG.md"}
    built = [name for name in names if name.startswith("build/") or name.endswith((".so", ".pyd", ".a"))]
    return [*(f"lacks {name}" for name in sorted(wanted - names)), *(f"holds {name}" for name in sorted(built))]


def wheel_faults(wheel: Path) -> list[str]:
    name, version = wheel.name.split("-")[:2]
    info = f"{name}-{version}.dist-info/"
    with zipfile.ZipFile(wheel) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist() if not member.is_dir()}
    faults = [f"lacks the licence file {file}" for file in _LICENCES[name] if not sizes.get(f"{info}licenses/{file}")]
    for path in sizes:
        # `cuda` is a namespace package, which an __init__.py would take from every other package in it.
        stray = path == "cuda/__init__.py" or path.endswith((".h", ".a"))
        if stray or not path.startswith(("cuda/", info, "_cuda_bindings_legacy.")):
            faults.append(f"holds {path}")
    return faults


def check_archives(session: nox.Session, folder: str, files: Iterable[Path]) -> None:
    files = sorted(files)
    for path in files:
        if faults := wheel_faults(path) if path.suffix == ".whl" else sdist_faults(path, ROOT / folder):
            session.error(f"{path.name} {'; '.join(faults)}")
    session.run("twine", "--no-color", "check", "--strict", *map(str, files), silent=True)


def build_sdist(session: nox.Session, folder: str, target: Path) -> Path:
    """An sdist compiles nothing, so it needs none of the header wheels that isolation would fetch."""
    # Setuptools would pack whatever an earlier build listed there.
    for listing in (ROOT / folder).glob("*.egg-info"):
        shutil.rmtree(listing)
    options = ["--sdist", "--no-isolation", "--skip-dependency-check", "--outdir", str(target)]
    session.run("python", "-m", "build", *options, str(ROOT / folder), silent=True)
    sdist = target / f"{archive_stem(folder)}.tar.gz"
    check_archives(session, folder, [sdist])
    return sdist


def build_sdists(session: nox.Session, target: Path, folders: Iterable[str] = PACKAGE_FOLDERS) -> None:
    session.install("--quiet", *ARCHIVE_TOOLS)
    shutil.rmtree(target, ignore_errors=True)
    for folder in folders:
        build_sdist(session, folder, target)


def finish_wheels(session: nox.Session, major: str, source: Path, target: Path) -> None:
    """Copy a major's wheels to `target`, tagged manylinux on Linux, and check them."""
    target.mkdir(parents=True)
    for folder in package_folders(major):
        pattern = f"{archive_stem(folder)}[-+]*.whl"
        if not (wheels := sorted(source.glob(pattern))):
            session.error(f"{source} holds no {pattern}")
        for wheel in wheels:
            if sys.platform == "linux" and not wheel.name.endswith("-any.whl"):
                session.run(*REPAIR, str(target), str(wheel), silent=True)
            else:
                shutil.copy(wheel, target)
        check_archives(session, folder, target.glob(pattern))


@nox.session
def sdists(session: nox.Session) -> None:
    """Build every package's sdist into dist/sdist."""
    build_sdists(session, ROOT / "dist" / "sdist")


@nox.session(requires=[f"build-{major}" for major in MAJORS])
def packaging(session: nox.Session) -> None:
    """Check that the sdists are complete, and that the wheels pass auditwheel and twine."""
    scratch = ROOT / "build" / "packaging"
    shutil.rmtree(scratch, ignore_errors=True)
    build_sdists(session, scratch / "sdist")
    for major in MAJORS:
        finish_wheels(session, major, wheel_folder(major), scratch / f"cu{major}")
    session.log(f"Checked: {', '.join(sorted({path.name for path in scratch.glob('*/*')}))}")
