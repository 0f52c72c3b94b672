"""Compiles a Cython file of `cython_caller/` against the installed wheel, as a client would."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import nvidia

_SETUP = """
import sys
from Cython.Build import cythonize
from setuptools import Extension, setup

name, language, *includes = sys.argv[1:]
flags = ["-O0", "-Werror=incompatible-pointer-types"] if language == "c" else ["-O0"]
extension = Extension(name, [f"{name}.pyx"], language=language, include_dirs=includes, extra_compile_args=flags)
setup(script_args=["build_ext", "--inplace"], ext_modules=cythonize([extension], language_level=3))
"""


def build_extension(name, language, folder, headers=True):
    shutil.copy(Path(__file__).parent / "cython_caller" / f"{name}.pyx", folder)
    includes = [str(path) for root in nvidia.__path__ for path in Path(root).glob("*/include")] if headers else []
    done = subprocess.run(
        [sys.executable, "-c", _SETUP, name, language, *includes], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-5000:]
    spec = importlib.util.spec_from_file_location(name, next(folder.glob(f"{name}.*.so")))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
