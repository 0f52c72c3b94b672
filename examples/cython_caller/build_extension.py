"""Compiles round_trip.pyx. Run it in this folder, then run main.py."""

# start: build
from Cython.Build import cythonize
from setuptools import Extension, setup

from cuda.pathfinder import find_nvidia_header_directory

headers = find_nvidia_header_directory("cudart")
if headers is None:
    raise SystemExit('cuda.h is missing: pip install "cuda-toolkit[cudart]" of your CUDA major')

extension = Extension("round_trip", ["round_trip.pyx"], include_dirs=[headers])
# end: build
modules = cythonize([extension])  # type: ignore[no-untyped-call]
setup(ext_modules=modules, script_args=["build_ext", "--inplace"])
