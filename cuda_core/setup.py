"""Compiles cuda.core for one CUDA major. An sdist serves every major."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

sys.path.insert(0, str(Path(__file__).resolve().parent / "build_support"))
import core_stubs
import core_target

CORE = Path("cuda", "core")
VERSION = core_target.read_version(CORE / "_version.py")
IS_POSIX = os.name == "posix"


def job_count() -> int:
    level = os.environ.get("CUDA_PYTHON_PARALLEL_LEVEL", "").strip() or str(os.cpu_count() or 1)
    if not level.isdecimal():
        sys.exit(f"CUDA_PYTHON_PARALLEL_LEVEL must be a whole number, not {level!r}")
    return int(level) or 1


def build_folder(major: int) -> Path:
    return Path("build", f"cu{major}-{sysconfig.get_config_var('SOABI') or sys.implementation.cache_tag}")


def write_if_changed(path: Path, content: bytes) -> None:
    """An untouched file keeps its date, so that nothing is compiled again."""
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def copy_declarations(source: Path, target: Path) -> None:
    for path in (source / "__init__.pxd", *source.glob("cy*.pxd")):
        write_if_changed(target / path.name, path.read_bytes())


def steady_path(headers: Path, link: Path) -> Path:
    """An isolated build unpacks the headers in a new place each time, which would defeat a compiler cache."""
    try:
        link.unlink(missing_ok=True)
        link.symlink_to(headers.absolute(), target_is_directory=True)
    except OSError:  # Not every user or file system can make links.
        return headers
    return link


class BuildPython(build_py):
    def run(self) -> None:
        if not self.editable_mode:
            # A module that has left the source must leave the wheel.
            for path in Path(self.build_lib).rglob("*.py*"):
                if path.suffix != ".pyd" and not path.relative_to(self.build_lib).exists():
                    path.unlink()
        super().run()
        if not self.editable_mode:
            for stub in CORE.rglob("*.pyi"):
                write_if_changed(Path(self.build_lib, stub), core_stubs.with_docstrings(stub).encode())
        root = Path() if self.editable_mode else Path(self.build_lib)
        major = core_target.build_major()
        text = f"BUILD_MAJOR = {major}\nBINDINGS_REQUIREMENT = {core_target.BINDINGS_REQUIREMENTS[major]!r}\n"
        write_if_changed(root / CORE / "_build_info.py", text.encode())


class BuildExtensions(build_ext):
    def run(self) -> None:
        major = core_target.build_major()
        base = build_folder(major)
        # Cython sees only relative paths, so the C that it writes is the same in every checkout.
        copy_declarations(core_target.declarations(major), base / "pxd" / "cuda" / "bindings")
        translated = cythonize(  # type: ignore[no-untyped-call]
            [Extension(module.name, module.sources) for module in self.extensions],
            build_dir=str(base / "cython"),
            include_path=[".", str(base / "pxd")],
            nthreads=job_count() if IS_POSIX and job_count() > 1 else 0,
            compiler_directives={
                "language_level": 3,
                "freethreading_compatible": True,
                "auto_pickle": False,
                "binding": False,
                "embedsignature": True,
                "embedsignature.format": "clinic",
                "emit_code_comments": False,
                "show_performance_hints": False,
            },
        )
        sources = {module.name: module.sources for module in translated}
        headers = steady_path(core_target.header_folder(major), base / "headers")
        for module in self.extensions:
            module.sources = sources[module.name]
            module.include_dirs = [".", str(headers)]
        self.parallel = job_count()
        if not self.inplace:
            # A module that has left the source must leave the wheel.
            wanted = {Path(self.get_ext_fullpath(module.name)) for module in self.extensions}
            for path in {*Path(self.build_lib).rglob(f"*{sysconfig.get_config_var('EXT_SUFFIX')}")} - wanted:
                path.unlink()
        super().run()

    def build_extensions(self) -> None:
        command: list[str] = getattr(self.compiler, "compiler_so", [])
        if command and "cache" not in Path(command[0]).name:
            command[:0] = [path for path in map(shutil.which, ("sccache", "ccache")) if path][:1]
        # Some Pythons pass on the folder that they were installed in, which no wheel should name.
        linker: list[str] = getattr(self.compiler, "linker_so", [])
        linker[:] = [word for word in linker if not word.startswith("-Wl,-rpath")]
        super().build_extensions()


class SourceArchive(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        for major in core_target.BINDINGS_REQUIREMENTS:
            target = Path(base_dir, core_target.CARRIED_DECLARATIONS, f"cu{major}")
            copy_declarations(core_target.source_declarations(major), target)


def extensions() -> list[Extension]:
    compile_flags = ["-O2", "-g0", "-fvisibility=hidden", "-fno-plt", "-Wno-unused-function"] if IS_POSIX else []
    extra_flags = os.environ.get("CUDA_PYTHON_EXTRA_CFLAGS", "").split()
    return [
        Extension(
            ".".join(path.with_suffix("").parts),
            [path.as_posix()],
            depends=["setup.py", *(header.as_posix() for header in CORE.rglob("*.h"))],
            # Compressed strings would cost an import of their own.
            define_macros=[("CYTHON_COMPRESS_STRINGS", "0")],
            extra_compile_args=compile_flags + extra_flags,
            # Whoever asks for debugging information wants the symbols too.
            extra_link_args=["-s"] if IS_POSIX and not any(flag.startswith("-g") for flag in extra_flags) else [],
        )
        for path in sorted(CORE.rglob("*.pyx"), key=lambda path: (-path.stat().st_size, path))
    ]


def main() -> None:
    requirements = ["cuda-pathfinder>=1.10.100,==1.10.*", "numpy"]
    # Setuptools runs `egg_info` only to prepare for an sdist.
    if {"sdist", "egg_info"} & set(sys.argv):
        setup(version=VERSION, install_requires=requirements, cmdclass={"sdist": SourceArchive})
        return
    major = core_target.build_major()
    setup(
        version=f"{VERSION}+cu{major}",
        install_requires=[core_target.BINDINGS_REQUIREMENTS[major], *requirements],
        ext_modules=extensions(),
        cmdclass={"build_py": BuildPython, "build_ext": BuildExtensions},
        options={"build": {"build_base": str(build_folder(major))}},
    )


if __name__ == "__main__":
    main()
