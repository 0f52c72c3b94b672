"""A made-up machine for the doctor to examine: a fake driver, fake libraries, and installed packages."""

import base64
import hashlib
import json
import subprocess
import sys

from pathfinder_world import World

OURS = "An independent implementation, not NVIDIA's product."
THEIRS = "Python bindings for CUDA"

DRIVER = """
#include <string.h>
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuInit(unsigned flags) { INIT; }
int cuGetErrorName(int status, const char **name) { *name = "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"; return 0; }
int cuDeviceGetCount(int *count) { *count = 2; return 0; }
int cuDeviceGet(int *device, int index) { *device = 10 + index; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, device == 10 ? "Fake A" : "Fake B"); return 0; }
int cuDeviceTotalMem_v2(unsigned long *bytes, int device) { *bytes = (unsigned long)device << 30; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? device - 2 : attribute == 76 ? 6 : -1;
    return 0;
}
"""
NVML = """
#include <string.h>
int nvmlInit_v2(void) { return 0; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { strcpy(text, "580.1.2"); return 0; }
"""
# As `python -m`, but blind to the real machine's toolkit.
START = """
import os, runpy, sys
sys.path += os.environ["SITES"].split(os.pathsep)
from cuda.pathfinder import _installs
_installs.LOADER_CACHE, _installs.LOADER_DEFAULT_FOLDERS = os.devnull, ()
runpy.run_module("cuda.pathfinder", run_name="__main__")
"""


class Machine(World):
    def __init__(self, root):
        super().__init__(root)
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.set(LD_LIBRARY_PATH="driver", SITES="site-packages")

    def driver(self, version=13050, init="return 0", folder="driver"):
        self.library(f"{folder}/libnvidia-ml.so.1", source=NVML)
        source = DRIVER.replace("VERSION", str(version)).replace("INIT", init)
        return self.library(f"{folder}/libcuda.so.1", source=source)

    def nvrtc(self, major=13, minor=5, extra_source=""):
        path = f"nvidia/{'cu13' if major == 13 else 'cuda_nvrtc'}/lib/libnvrtc.so.{major}"
        source = f"int nvrtcVersion(int *a, int *b) {{ *a = {major}; *b = {minor}; return 0; }}\n{extra_source}"
        library = self.library(f"site-packages/{path}", source=source)
        with open(library, "rb") as file:
            self.install("nvidia_cuda_nvrtc" + "_cu12" * (major == 12), f"{major}.{minor}.7", {path: file.read()})
        return library

    def install(self, name, version, files, summary=THEIRS, site="site-packages"):
        """As unpacking a wheel would. Returns the metadata folder."""
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.4\nName: {name}\nVersion: {version}\nSummary: {summary}\n"
        rows = [f"{info}/RECORD,,"]
        for path, content in {**files, f"{info}/METADATA": metadata}.items():
            data = content if isinstance(content, bytes) else content.encode()
            self.file(f"{site}/{path}", data)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            rows.append(f"{path},sha256={digest},{len(data)}")
        self.file(f"{site}/{info}/RECORD", "\r\n".join(rows))
        return self.root / site / info

    def own_pathfinder(self):
        """Swap the link to the real package for an installed copy, which a test may damage."""
        link = self.site / "cuda/pathfinder"
        files = {f"cuda/pathfinder/{path.relative_to(link)}": path.read_bytes() for path in link.glob("**/*.py")}
        link.unlink()
        self.install("cuda_pathfinder", "1.10.100", files, OURS)

    def our_bindings(self, version="13.5.100", code=""):
        return self.install("cuda_bindings", version, bindings_files(version, code), OURS)

    def their_bindings(self, site="site-packages"):
        files = bindings_files("13.5.1") | {"cuda/bindings/_lib/theirs.py": ""}
        return self.install("cuda_bindings", "13.5.1", files, site=site)

    def our_core(self, major=13, code="Device = Program = None"):
        files = {
            "__init__.py": code,
            "_version.py": '__version__ = "1.3.100"',
            "_build_info.py": f"BUILD_MAJOR = {major}",
        }
        return self.install("cuda_core", f"1.3.100+cu{major}", {f"cuda/core/{k}": v for k, v in files.items()}, OURS)

    def doctor(self, *arguments):
        command = [sys.executable, "-I", "-S", "-c", START, *arguments]
        return subprocess.run(command, env=self.env, cwd=self.root, capture_output=True, text=True, timeout=900)

    def examine(self, *arguments):
        done = self.doctor("--json", *arguments)
        assert done.stderr == ""
        report = json.loads(done.stdout)
        problems = [finding for finding in report["findings"] if finding["severity"] == "problem"]
        assert (done.returncode, report["ok"]) == ((1, False) if problems else (0, True))
        return report


def bindings_files(version, code=""):
    files = {"__init__.py": f"from ._version import __version__\n{code}", "_version.py": f'__version__ = "{version}"\n'}
    files |= {f"{name}.py": "" for name in ("driver", "runtime", "nvrtc")}
    return {f"cuda/bindings/{name}": content for name, content in files.items()}
