"""A made-up machine for the search to run in."""

import ast
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import cuda.pathfinder

SEARCH_VARIABLES = ("CONDA_PREFIX", "CUDA_PATH", "CUDA_HOME", "CUDNN_PATH", "NCCL_HOME", "LD_LIBRARY_PATH")


def clean_environment():
    return {name: value for name, value in os.environ.items() if name not in SEARCH_VARIABLES}


def run_python(code, *options, env=None, cwd=None):
    """Run code in a new process, since a loaded library stays loaded. Returns what it passed to `report`."""
    prelude = "def report(*values): print(repr(values[0] if len(values) == 1 else values))\n"
    command = [sys.executable, "-I", *options, "-c", prelude + textwrap.dedent(code)]
    done = subprocess.run(command, env=env or clean_environment(), cwd=cwd, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return ast.literal_eval(done.stdout)


class World:
    """Its processes see our package and the files made here, but no real wheel, bindings or toolkit root.

    The system loader still has its own cache. So a test that expects a miss there uses a made-up library.
    """

    def __init__(self, root):
        self.root = root
        self.site = root / "site-packages"
        self.env = clean_environment()
        (self.site / "cuda").mkdir(parents=True)
        (self.site / "cuda/pathfinder").symlink_to(Path(cuda.pathfinder.__file__).parent)

    def file(self, path, content="", mode=0o644):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return str(path)

    def library(self, path, *, links=(), source="int answer(void) { return 42; }"):
        """A real shared object with no run path, so it loads only after those that it links."""
        output = self.file(path)
        soname = f"-Wl,-soname,{Path(path).name}"
        command = ["cc", "-shared", "-fPIC", "-nostdlib", soname, "-o", output, "-Wl,--no-as-needed", *links]
        subprocess.run([*command, "-x", "c", "-"], input=source.encode(), check=True)
        return output

    def toolkit(self, folder, major):
        self.file(f"{folder}/include/cuda_runtime_api.h", f"#define CUDART_VERSION  {major}010\n")
        return str(self.root / folder)

    def bindings(self, version):
        self.file("site-packages/cuda/bindings/__init__.py", "raise AssertionError('imported the bindings')")
        self.file("site-packages/cuda/bindings/_version.py", f'__version__ = "{version}"\n')

    def set(self, **variables):
        for name, folders in variables.items():
            self.env[name] = os.pathsep.join(str(self.root / folder) for folder in folders.split(os.pathsep))

    def run(self, code, *, platform=None):
        prelude = f"""
            import ctypes, os, sys
            sys.path.append({str(self.site)!r})
            from cuda import pathfinder
            from cuda.pathfinder import _installs, _platform, _products
            _installs.LOADER_CACHE, _installs.LOADER_DEFAULT_FOLDERS = os.devnull, ()
            _platform.current = _platform.Platform({platform!r} or _platform.current.tag)

            from cuda.pathfinder import *
            from cuda.pathfinder._libraries import LIBRARIES, Library
            load = load_nvidia_dynamic_lib

            # Libraries that no real machine has: named per major, named alike in both, and with dependencies.
            _products.PRODUCTS["fake"] = _products._toolkit_part("fake", "fake")
            _products.PRODUCTS["addon"] = _products.Product("addon-cu{{major}}", "addon", variable="ADDON_HOME")
            LIBRARIES["named"] = Library("fake", {{13: "13", 12: "12"}})
            LIBRARIES["alike"] = Library("fake", "1")
            LIBRARIES["upper"] = Library("fake", "1", needs="named")
            LIBRARIES["addon"] = Library("addon", "1")
            LIBRARIES["plugin"] = Library("addon", "1", needs="named", may_use="alike")
            LIBRARIES["driver"] = Library("driver", "1")

            def where(*args, **kwargs):
                loaded = load(*args, **kwargs)
                return loaded.abs_path, loaded.found_via

            def failure(*args, function=load, **kwargs):
                try:
                    function(*args, **kwargs)
                except Exception as error:
                    return type(error).__name__, str(error)
        """
        return run_python(textwrap.dedent(prelude) + textwrap.dedent(code), "-S", env=self.env, cwd=self.root)
