"""Times our bindings beside NVIDIA's, interleaved, over a driver that does nothing."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rows import CALL_SETUP, CALLS, STARTS

HERE = Path(__file__).resolve().parent
# No site-packages, so that only the package under test can be imported. `os` is in every real program already.
PYTHON = [sys.executable, "-S"]
_TIME_A_START = "import os, time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
_IDENTIFY = "import cuda.bindings as b; print(b.__version__); print(b.__file__)"


@dataclass
class Package:
    folder: Path
    environment: dict[str, str] = field(repr=False)

    def __post_init__(self) -> None:
        self.environment = self.environment | {"PYTHONPATH": str(self.folder)}
        self.version, file = self.run(_IDENTIFY).splitlines()
        if not Path(file).is_relative_to(self.folder):
            sys.exit(f"{self.folder} should hold cuda.bindings, but it was imported from {file}")
        # Our releases are numbered from X.Y.100.
        self.is_ours = int(self.version.split(".")[2]) >= 100
        command = [*PYTHON, str(HERE / "worker.py")]
        self._worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=self.environment
        )
        print(json.dumps(CALL_SETUP), file=self._worker.stdin, flush=True)

    def run(self, code: str) -> str:
        return subprocess.check_output([*PYTHON, "-c", code], text=True, env=self.environment)

    def time_call(self, statement: str) -> float:
        assert self._worker.stdout
        print(json.dumps(statement), file=self._worker.stdin, flush=True)
        return float(self._worker.stdout.readline() or sys.exit(f"The worker for {self.folder} stopped."))

    def time_start(self, statement: str) -> float:
        return float(self.run(_TIME_A_START.format(statement)))

    def close(self) -> None:
        self._worker.communicate()


@dataclass
class Result:
    name: str
    ours: float
    peer: float
    ratio: float
    ratio_quartiles: tuple[float, float]


def compare(name: str, measure: Callable[[Package], float], ours: Package, peer: Package, rounds: int) -> Result:
    measure(ours), measure(peer)  # Warm the caches.
    pairs = []
    for index in range(rounds):
        times = {package.is_ours: measure(package) for package in ((ours, peer) if index % 2 else (peer, ours))}
        pairs.append((times[True], times[False]))
    low, ratio, high = statistics.quantiles([theirs / mine for mine, theirs in pairs], n=4)
    mine, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
    return Result(name, mine, theirs, ratio, (low, high))


def show(results: list[Result], unit: str, scale: float) -> None:
    print(f"\n{'':38}{f'ours ({unit})':>11}{f'NVIDIA ({unit})':>13}{'times as fast':>15}  quartiles")
    for row in results:
        spread = "{:.2f} to {:.2f}".format(*row.ratio_quartiles)
        print(f"{row.name:38}{row.ours * scale:11.1f}{row.peer * scale:13.1f}{row.ratio:15.2f}  {spread}")


def idle_driver_environment(folder: str) -> dict[str, str]:
    command = [os.environ.get("CC", "cc"), "-O2", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]
    subprocess.run([*command, HERE / "idle_driver.c", "-o", Path(folder, "libcuda.so.1")], check=True)
    # Bytecode is cached, as it is for an installed package.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return inherited | {"LD_LIBRARY_PATH": folder, "PYTHONPYCACHEPREFIX": str(Path(folder, "bytecode"))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", type=Path, required=True, help="a folder that holds our packages")
    parser.add_argument("--peer", type=Path, required=True, help="a folder that holds NVIDIA's")
    parser.add_argument("--rounds", type=int, default=21, help="measurements of each row, at least 3")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    options = parser.parse_args()
    if options.rounds < 3:
        parser.error("--rounds must be at least 3")

    with tempfile.TemporaryDirectory() as folder:
        environment = idle_driver_environment(folder)
        ours, peer = (Package(path.resolve(), environment) for path in (options.ours, options.peer))
        if not ours.is_ours or peer.is_ours:
            sys.exit(f"Expected ours beside NVIDIA's, but found {ours.version} beside {peer.version}.")
        machine = f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores"
        print(f"cuda-bindings {ours.version} (ours) beside {peer.version} (NVIDIA). {machine}.")

        def table(rows: dict[str, str], method: Callable[[Package, str], float]) -> list[Result]:
            return [
                compare(name, partial(method, statement=statement), ours, peer, options.rounds)  # type: ignore[call-arg]
                for name, statement in rows.items()
            ]

        calls, starts = table(CALLS, Package.time_call), table(STARTS, Package.time_start)
        ours.close()
        peer.close()

    mean = statistics.geometric_mean(row.ratio for row in calls)
    show(calls, "ns", 1e9)
    print(f"{'geometric mean':62}{mean:15.2f}")
    show(starts, "ms", 1e3)
    if options.json:
        report = {"ours": ours.version, "peer": peer.version, "machine": machine, "geometric_mean": mean}
        rows = {"calls": [vars(row) for row in calls], "starts": [vars(row) for row in starts]}
        options.json.write_text(json.dumps(report | rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
