"""The compiled files that numba-cuda's linker tests read. Its wheel has none, and without them those tests skip."""

import ctypes
import shutil
import subprocess
from pathlib import Path

SOURCE = """
extern "C" __device__ unsigned add_cabi(unsigned a, unsigned b) { return a + b; }

extern "C" __device__ int add_from_numba(unsigned* sum, unsigned a, unsigned b) {
    *sum = a + b;
    return 0;
}
"""
STEM = "test_device_functions"


def architecture() -> str:
    driver = ctypes.CDLL("libcuda.so.1")
    major, minor = ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0):
        raise SystemExit("the driver does not give the first GPU's compute capability")
    return f"{major.value}{minor.value}"


def build(folder: Path) -> dict[str, str]:
    """Return the variable that points the tests at the files, or none where there is no nvcc."""
    if not shutil.which("nvcc"):
        print("There is no nvcc on PATH, so numba-cuda will skip the tests that link compiled files.")
        return {}
    folder.mkdir()
    (folder / f"{STEM}.cu").write_text(SOURCE)
    arch = architecture()
    machine_code, lto = (f"-gencode=arch=compute_{arch},code={kind}_{arch}" for kind in ("sm", "lto"))
    options_by_ending = {
        ".a": ["-lib", machine_code],
        ".cubin": ["-cubin", machine_code],
        ".fatbin": ["-fatbin", machine_code],
        "_multi.fatbin": ["-fatbin", machine_code, lto],
        ".ltoir": ["-ltoir", lto],
        ".o": ["-c", machine_code],
        ".ptx": ["-ptx", f"-arch=compute_{arch}"],
    }
    compilers = [
        subprocess.Popen(["nvcc", "-rdc=true", *options, "-o", STEM + ending, f"{STEM}.cu"], cwd=folder)
        for ending, options in options_by_ending.items()
    ]
    if {compiler.wait() for compiler in compilers} != {0}:
        raise SystemExit("nvcc could not build the inputs of numba-cuda's linker tests")
    return {"NUMBA_CUDA_TEST_BIN_DIR": str(folder)}
