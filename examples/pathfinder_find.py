"""Loads NVRTC and finds the runtime's headers, wherever they were installed. It needs no GPU."""

from pathlib import Path

# start: find
from cuda import pathfinder

nvrtc = pathfinder.load_nvidia_dynamic_lib("nvrtc")
print(f"Loaded {nvrtc.abs_path}, found via {nvrtc.found_via}")
include = pathfinder.find_nvidia_header_directory("cudart")
# end: find
assert include and Path(include, "cuda_runtime.h").is_file()
print(f"The headers are in {include}")
