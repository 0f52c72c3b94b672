"""Generating the bindings, and building the wheels."""

import shutil
from pathlib import Path

import nox

from tasks.project import LIBCLANG, ROOT, add_for_each_major, majors_of, package_folders, wheel_folder


def prepare_to_build(session: nox.Session, package: str) -> None:
    requirements = nox.project.load_toml(ROOT / package / "pyproject.toml")["build-system"]["requires"]
    session.install("--quiet", "build", *requirements)
    if package == "cuda_core":
        # It would be compiled against bindings that an earlier run of the task installed, and not the checkout's.
        session.run("python", "-m", "pip", "uninstall", "--yes", "cuda-bindings", silent=True)


def build_wheel(session: nox.Session, package: str, major: str) -> None:
    """Not isolated, so that a second build only compiles what changed."""
    prepare_to_build(session, package)
    if not majors_of(package):
        # Nothing there is worth keeping, and a module that has left the source would stay in the wheel.
        shutil.rmtree(ROOT / package / "build", ignore_errors=True)
    # With these, ccache also hits from another checkout.
    environment = {"CCACHE_BASEDIR": str(ROOT), "CCACHE_NOHASHDIR": "1", "CUDA_CORE_BUILD_MAJOR": major}
    command = ["python", "-m", "build", "--wheel", "--no-isolation", "--outdir", str(wheel_folder(major)), package]
    session.run(*command, env=environment, silent=True)


def build_apart(session: nox.Session, package: str, major: str, folder: Path, environment: dict[str, str]) -> Path:
    """Build in a copy under `folder`, so that no object file of other settings ever ends up in an ordinary wheel."""
    copy, wheels = folder / package, folder / "wheels" / package
    shutil.rmtree(copy / "cuda", ignore_errors=True)
    shutil.rmtree(wheels, ignore_errors=True)
    shutil.copytree(ROOT / package, copy, ignore=shutil.ignore_patterns("build", "*.egg-info"), dirs_exist_ok=True)
    prepare_to_build(session, package)
    command = ["python", "-m", "build", "--wheel", "--no-isolation", "--outdir", str(wheels), str(copy)]
    session.run(*command, env=environment | {"CUDA_CORE_BUILD_MAJOR": major}, silent=True)
    return next(wheels.glob("*.whl"))


def build(session: nox.Session, major: str) -> None:
    """Build this major's wheels into dist/."""
    for package in package_folders(major):
        build_wheel(session, package, major)
    session.log(f"The wheels are in {wheel_folder(major).relative_to(ROOT)}")


add_for_each_major("build", build, needs_wheels=False)


@nox.session
def regen(session: nox.Session) -> None:
    """Write the bindings from CUDA's headers. With `-- --check`, fail if they are out of date."""
    session.install("--quiet", LIBCLANG)
    with session.chdir("shared_codegen"):
        session.run("python", "-m", "bindgen", *session.posargs)
