"""Who is measured. Each runs in processes of its own, which can import only its own copy of `cuda`."""

import json
import os
import site
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
_TIME_A_START = "import os, time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
RESIDENT_BYTES = "int(open('/proc/self/statm').read().split()[1]) * os.sysconf('SC_PAGE_SIZE')"
_MEMORY_ADDED = f"import os; before = {RESIDENT_BYTES}; {{}}; print({RESIDENT_BYTES} - before)"
_IDENTIFY = """
import cuda.bindings, cuda.core, cuda.pathfinder
for package in cuda.bindings, cuda.core, cuda.pathfinder:
    print(package.__name__, package.__version__, package.__file__)
"""


def compile_c(source: str, target: Path, *flags: str) -> None:
    target.parent.mkdir(exist_ok=True)
    subprocess.run([os.environ.get("CC", "cc"), "-O2", HERE / source, "-o", target, *flags], check=True)


class Contender:
    """Answers each request from one long-lived process."""

    def __init__(self, name: str, environment: dict[str, str]) -> None:
        self.name = name
        self.environment = environment
        self._worker: subprocess.Popen[str] | None = None

    def start(self, setup: str) -> None:
        raise NotImplementedError

    def _spawn(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self._worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=self.environment)

    def _send(self, line: str) -> None:
        assert self._worker
        print(line, file=self._worker.stdin, flush=True)

    def _ask(self, line: str) -> float:
        assert self._worker and self._worker.stdout
        self._send(line)
        return float(self._worker.stdout.readline() or sys.exit(f"The worker for {self.name} stopped at: {line}"))

    def stop(self) -> None:
        if self._worker:
            self._worker.communicate()
            self._worker = None


class Floor(Contender):
    def __init__(self, name: str, environment: dict[str, str], scratch: Path) -> None:
        super().__init__(name, environment)
        self._program = scratch / "floor"
        compile_c("floor.c", self._program, "-ldl", "-pthread")

    def start(self, setup: str) -> None:
        self._spawn([str(self._program)])

    def time_call(self, request: str) -> float:
        return self._ask(request)

    time_threads = time_call


class Python(Contender):
    """`folder` holds the `cuda` packages. NumPy, CuPy and PyTorch come from there or from this interpreter."""

    def __init__(self, name: str, environment: dict[str, str], scratch: Path, folder: Path) -> None:
        own = scratch / name
        settings = {"PYTHONPATH": folder, "BENCHMARK_CACHE": own / "kernels", "CUPY_CACHE_DIR": own / "kernels"}
        super().__init__(name, environment | {key: str(value) for key, value in settings.items()})
        self.folder = folder
        # A new process finds its bytecode cached, even for packages in a read-only folder, and NumPy even under -S.
        self._cached_bytecode = self.environment | {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
        self._cached_bytecode.pop("PYTHONDONTWRITEBYTECODE", None)
        self._cached_bytecode["PYTHONPATH"] = os.pathsep.join([str(folder), *site.getsitepackages()])

    def versions(self) -> dict[str, str]:
        found = {}
        for line in self.run(_IDENTIFY).splitlines():
            package, found[package], file = line.split(" ", 2)
            if not Path(file).is_relative_to(self.folder):
                sys.exit(f"{self.folder} should hold {package}, but it was imported from {file}")
        return found

    def run(self, code: str, *flags: str) -> str:
        return subprocess.check_output([sys.executable, *flags, "-c", code], text=True, env=self._cached_bytecode)

    def start(self, setup: str) -> None:
        if setup:
            self._spawn([sys.executable, str(HERE / "timing_worker.py")])
            self._send(json.dumps(setup))

    def time_call(self, statement: str) -> float:
        return self._ask(json.dumps(["call", statement]))

    def time_operation(self, operation: str) -> float:
        return self._ask(json.dumps(["operation", operation]))

    def time_once(self, statement: str) -> float:
        """For slow work, which may use every core."""
        return self._ask(json.dumps(["once", statement]))

    def evaluate(self, expression: str) -> float:
        """For work that measures itself. It has every core."""
        return self._ask(json.dumps(["evaluate", expression]))

    def time_threads(self, count: str) -> float:
        return self._ask(json.dumps(["threads", count]))

    # These two leave out `site`, which would import modules on a package's behalf. `os` is in every real program.
    def time_start(self, statement: str) -> float:
        return float(self.run(_TIME_A_START.format(statement), "-S"))

    def memory_added(self, statement: str) -> float:
        return float(self.run(_MEMORY_ADDED.format(statement), "-S"))

    def installed_size(self, package: str) -> float:
        files = (self.folder / "cuda" / package).rglob("*")
        return sum(file.stat().st_size for file in files if file.is_file() and file.suffix != ".pyc")

    def time_first_result(self, program: str) -> float:
        start = time.perf_counter()
        command = [sys.executable, "-c", program]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=self._cached_bytecode) as process:
            assert process.stdout
            answer, seconds = process.stdout.readline(), time.perf_counter() - start
        if answer.strip() != b"42":
            sys.exit(f"{self.name} computed {answer!r}, and not 42.")
        return seconds
