"""Compiles, links and caches. Each step names its architecture, so none needs a GPU."""

import tempfile

from cuda.core import Linker, LinkerOptions, NVRTCError, Program, ProgramOptions
from cuda.core.utils import FileStreamProgramCache

# start: program
source = "template <int N> __global__ void store(int* out) { *out = N; }"
with Program(source, "c++", ProgramOptions(arch="sm_90")) as program:
    code = program.compile("cubin", name_expressions=["store<1>", "store<2>"])
# With a GPU, code.get_kernel("store<1>") now loads one of them.
# end: program
assert len(code.symbol_mapping) == 2

# start: error
try:
    Program("__global__ void k() { missing(); }", "c++", {"arch": "sm_90"}).compile("cubin")
except NVRTCError as error:
    print(error)
# end: error
else:
    raise AssertionError("a call of an undefined function compiled")

# start: link
sources = [
    "__device__ int one() { return 1; }",
    "__device__ int one(); __global__ void k(int* x) { *x = one(); }",
]
parts = [Program(text, "c++", {"arch": "sm_90"}).compile("ltoir") for text in sources]
options = LinkerOptions(arch="sm_90", link_time_optimization=True)
with Linker(*parts, options=options) as linker:
    linked = linker.link("cubin")
# end: link
assert linked.code[:4] == b"\x7fELF"

with tempfile.TemporaryDirectory() as folder:
    # start: cache
    cache = FileStreamProgramCache(folder, max_size_bytes=100 << 20)
    program = Program("__global__ void k() {}", "c++", {"arch": "sm_90"})
    compiled = program.compile("cubin", cache=cache)
    fetched = program.compile("cubin", cache=cache)
    # end: cache
    assert len(cache) == 1 and fetched.code == compiled.code
print("Compiled, linked and cached")
