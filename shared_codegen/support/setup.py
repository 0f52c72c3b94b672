"""Compiles the committed Cython and C. CUDA's headers and static runtime come from wheels."""

import importlib.metadata
import os
import shutil
import sys
import sysconfig
import tomllib
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

SETTINGS = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["tool"]["cuda-bindings"]
INTERNAL = Path("cuda", "bindings", "_internal")
WINDOWS = sys.platform == "win32"
PYTHON_TAG = sysconfig.get_config_var("SOABI") or sys.implementation.cache_tag

# Plain builtin functions are quicker to make and to call than Cython's own.
DIRECTIVES = {"language_level": 3, "binding": False, "freethreading_compatible": True, "auto_pickle": False}
DIRECTIVES |= {"show_performance_hints": False, "emit_code_comments": False}
# Compressed strings would cost an import of their own.
MACROS: list[tuple[str, str | None]] = [("CYTHON_COMPRESS_STRINGS", "0")]
COMPILE_FLAGS = [] if WINDOWS else ["-O2", "-g0", "-fvisibility=hidden", "-fno-plt", "-Wno-unused-function"]
# A sanitizer's report needs the symbols.
STRIP = [] if "-fsanitize" in os.environ.get("LDFLAGS", "") else ["-s"]
# No symbol of a static archive is exported, or bound to a libcudart.so that is already loaded.
LINK_FLAGS = [] if WINDOWS else [*STRIP, "-Wl,--exclude-libs,ALL", "-Wl,-Bsymbolic"]


def parallel_level() -> int:
    text = os.environ.get("CUDA_PYTHON_PARALLEL_LEVEL", "").strip()
    if text and not text.isdecimal():
        sys.exit(f"CUDA_PYTHON_PARALLEL_LEVEL must be a whole number, not {text!r}")
    return max(1, int(text)) if text else os.cpu_count() or 1


def toolkit_folders() -> list[Path]:
    """CUDA 12's wheels have a folder each. Later majors share one."""
    major = SETTINGS["major"]
    patterns = ["cuda_*", "cufile"] if major == 12 else [f"cu{major}"]
    for entry in sys.path:
        folders = [folder for pattern in patterns for folder in sorted(Path(entry, "nvidia").glob(pattern))]
        if any((folder / "include" / "cuda.h").exists() for folder in folders):
            return folders
    sys.exit(f"The header wheels of CUDA {major} are missing: install what [build-system] in pyproject.toml requires.")


def extension(path: Path, sources: list[Path] | None = None, **options: list[str]) -> Extension:
    return Extension(
        ".".join(path.with_suffix("").parts),
        [source.as_posix() for source in sources or [path]],
        include_dirs=["cuda/bindings"],
        depends=[header.as_posix() for header in (*INTERNAL.rglob("*.h"), *path.parent.glob(f"{path.stem}_tables.h"))],
        define_macros=MACROS,
        extra_compile_args=[*COMPILE_FLAGS, *os.environ.get("CUDA_PYTHON_EXTRA_CFLAGS", "").split()],
        extra_link_args=LINK_FLAGS,
        **options,  # type: ignore[arg-type]
    )


def static_extension(library: str, archive: str) -> Extension:
    libraries = [archive] if WINDOWS else [archive, "rt", "pthread", "dl"]
    return extension(INTERNAL / f"_{library}_static.c", libraries=libraries)


def extensions() -> list[Extension]:
    # The largest go first, so that the cores finish together.
    sources = sorted(Path("cuda").rglob("*.pyx"), key=lambda path: (-path.stat().st_size, path))
    if WINDOWS:
        sources = [path for path in sources if path.stem.removeprefix("cy") not in SETTINGS["linux-only"]]
    marshal = extension(
        INTERNAL / "_marshal", sorted((INTERNAL / "marshal").glob("*.c")), libraries=[] if WINDOWS else ["dl"]
    )
    static = [static_extension(*pair) for pair in SETTINGS["static-archives"].items()]
    return [*map(extension, sources), marshal, *static]


def steady_path(toolkit_folder: Path) -> Path:
    """An isolated build unpacks the headers in a new place each time, which would defeat a compiler cache."""
    link = Path("build", f"headers-{PYTHON_TAG}", toolkit_folder.name)
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to((toolkit_folder / "include").absolute(), target_is_directory=True)
    except OSError:  # Not every user or file system can make links.
        return toolkit_folder / "include"
    return link


class BuildExtensions(build_ext):
    def run(self) -> None:
        folders = toolkit_folders()
        translated = cythonize(  # type: ignore[no-untyped-call]
            [module for module in self.extensions if module.sources[0].endswith(".pyx")],
            build_dir=f"build/cython-{PYTHON_TAG}",
            compiler_directives=DIRECTIVES,
            include_path=["."],
            nthreads=parallel_level() if parallel_level() > 1 and not WINDOWS else 0,
        )
        sources = {module.name: module.sources for module in translated}
        headers = [str(steady_path(folder)) for folder in folders]
        archives = [str(folder / part) for folder in folders for part in ("lib", "lib/x64")]
        for module in self.extensions:
            module.sources = sources.get(module.name, module.sources)
            module.include_dirs = [*headers, *module.include_dirs]
            module.library_dirs = archives if module.name.endswith("_static") else []
        super().run()

    def build_extensions(self) -> None:
        self.parallel = parallel_level()
        compiler: list[str] = getattr(self.compiler, "compiler_so", [])
        cache = shutil.which("sccache") or shutil.which("ccache")
        if compiler and cache and "cache" not in Path(compiler[0]).name:
            compiler.insert(0, cache)
        # Some Pythons pass on the folder that they were installed in, which no wheel should name.
        linker: list[str] = getattr(self.compiler, "linker_so", [])
        linker[:] = [word for word in linker if not word.startswith("-Wl,-rpath")]
        super().build_extensions()


class BuildPython(build_py):
    def run(self) -> None:
        super().run()
        for path in Path().glob("*.pth"):
            self.copy_file(path, Path(self.build_lib, path))


class BuildWheel(bdist_wheel):
    def egg2dist(self, egginfo_path: str, distinfo_path: str) -> None:
        """NVIDIA's licence goes wherever its runtime does. The text comes from the wheel that the runtime came from."""
        super().egg2dist(egginfo_path, distinfo_path)
        name = "nvidia-cuda-runtime-cu12" if SETTINGS["major"] == 12 else "nvidia-cuda-runtime"
        files = [file for wheel in importlib.metadata.distributions(name=name) for file in wheel.files or ()]
        licence = next((file for file in files if file.stem.lower() == "license"), None)
        if licence is None:
            sys.exit(f"Found no licence text of {name}: install what [build-system] in pyproject.toml requires.")
        Path(distinfo_path, "licenses", "NVIDIA-CUDA-RUNTIME.txt").write_bytes(licence.read_binary())


if __name__ == "__main__":
    setup(
        ext_modules=extensions(),
        py_modules=[path.stem for path in Path().glob("*.pth")],
        cmdclass={"build_ext": BuildExtensions, "build_py": BuildPython, "bdist_wheel": BuildWheel},
    )
