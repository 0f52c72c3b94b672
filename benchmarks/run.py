"""Measures our packages in turn with NVIDIA's, CuPy, tvm-ffi and C. Rows that need a GPU run if there is one."""

import argparse
import dataclasses
import importlib.metadata
import json
import math
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import endurance
from contenders import Contender, Floor, Python, compile_c
from report import Json, growth_text, misses, table_text
from rows import CUPY, KERNELS, NVIDIA, OURS, TABLES, TVM_FFI, C, Row, Table

PARTS = [*(table.key for table in TABLES), "growth"]
# With ctypes, so that a fault in the packages cannot pass for a machine with no GPU.
_FIND_GPU = """
import ctypes
driver, name, version = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(100), ctypes.c_int()
if not (driver.cuInit(0) or driver.cuDeviceGetName(name, 100, 0) or driver.cuDriverGetVersion(ctypes.byref(version))):
    print(f"{name.value.decode()}, driver for CUDA {version.value // 1000}.{version.value % 1000 // 10}")
"""
_COMPILE = f"""
import os
from cuda.core import Program
with open(os.environ["BENCHMARK_CUBIN"], "wb") as file:
    file.write(Program({KERNELS!r}, "c++").compile("cubin").code)
"""


def take_turns(row: Row, table: Table, contenders: list[Contender]) -> list[dict[str, float]]:
    """One sample of each contender for each round. Who goes first changes from round to round."""
    entrants = [contender for contender in contenders if contender.name in row.code]
    rounds = []
    for _ in range(1 + table.rounds):
        rounds.append({each.name: getattr(each, table.method)(row.code[each.name]) for each in entrants})
        if any(map(math.isnan, rounds[-1].values())):
            if not math.isnan(rounds[-1][NVIDIA]):
                sys.exit(f"{row.name} fails only on ours")
            return []
        entrants.append(entrants.pop(0))
    return rounds[1:]  # The first warms the caches.


def summarize(row: Row, rounds: list[dict[str, float]]) -> Json:
    return {
        "name": row.name,
        "goals": row.goals,
        "medians": {name: statistics.median(each[name] for each in rounds) for name in rounds[0]},
        # The quartiles of a rival's cost divided by ours in the same round.
        "ratios": {
            name: statistics.quantiles([each[name] / each[OURS] for each in rounds], n=4)
            for name in rounds[0]
            if name != OURS
        },
    }


def measure(table: Table, everyone: list[Contender]) -> Json:
    contenders = [each for each in everyone if any(each.name in row.code for row in table.rows)]
    rounds: dict[str, list[dict[str, float]]] = {row.name: [] for row in table.rows}
    for _ in range(table.processes):
        try:
            for contender in contenders:
                contender.start(table.setup.get(contender.name, ""))
            for row in table.rows:
                rounds[row.name] += take_turns(row, table, contenders)
        finally:
            for contender in contenders:
                contender.stop()
    rows = [summarize(row, rounds[row.name]) for row in table.rows if rounds[row.name]]
    result: Json = {"key": table.key, "title": table.title, "unit": table.unit, "rows": rows}
    if refused := [row.name for row in table.rows if not rounds[row.name]]:
        result["refused"] = refused
    if table.mean_goal:
        mean = statistics.geometric_mean(row["ratios"][NVIDIA][1] for row in rows)
        result |= {"geometric_mean": mean, "mean_goal": table.mean_goal}
    return result


def installed_version(package: str) -> str | None:
    distributions = importlib.metadata.packages_distributions().get(package)
    return importlib.metadata.version(distributions[0]) if distributions else None


def describe_machine() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.machine())
    gpu = subprocess.run([sys.executable, "-c", _FIND_GPU], capture_output=True, text=True).stdout.strip()
    python = f"{platform.python_version()}{', free-threaded' if 't' in sys.abiflags else ''}"
    return {"cpu": f"{model}, {os.cpu_count()} cores", "gpu": gpu, "python": python}


def run(ours: Path, peer: Path, parts: list[str], scratch: Path) -> Json:
    compile_c("idle_driver.c", scratch / "idle" / "libcuda.so.1", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")
    idle = os.environ | {"LD_LIBRARY_PATH": str(scratch / "idle")}
    real = os.environ | {"BENCHMARK_CUBIN": str(scratch / "kernels.cubin")}
    folders = {OURS: ours, NVIDIA: peer, CUPY: peer, TVM_FFI: peer}
    on_idle = {name: Python(name, idle, scratch, folders[name]) for name in (OURS, NVIDIA)}
    on_gpu = {name: Python(name, real, scratch, folder) for name, folder in folders.items()}

    versions = {name: on_idle[name].versions() for name in (OURS, NVIDIA)}
    for name, found in versions.items():
        # Our releases are numbered from X.Y.100.
        if any((int(version.split(".")[2]) >= 100) != (name == OURS) for version in found.values()):
            sys.exit(f"{folders[name]} should hold only the packages of {name}, but holds {found}")
    others = {package: installed_version(package) for package in ("cupy", "torch", "tvm_ffi")}
    machine = describe_machine()
    report: Json = {"machine": machine, "versions": versions | others, "tables": [], "growth": [], "not_run": []}
    print(json.dumps(machine), json.dumps(report["versions"]), sep="\n")

    needs = {CUPY: others["cupy"], TVM_FFI: others["tvm_ffi"] and shutil.which("nvcc")}
    real_contenders: list[Contender] = [each for name, each in on_gpu.items() if needs.get(name, True)]
    if machine["gpu"]:
        on_gpu[OURS].run(_COMPILE)
        real_contenders.append(Floor(C, real, scratch))
        if not others["cupy"]:
            report["not_run"].append("CuPy's columns: it is not installed")
        if not needs[TVM_FFI]:
            report["not_run"].append("tvm-ffi's column: it needs apache-tvm-ffi and nvcc")
    for table in (table for table in TABLES if table.key in parts):
        if table.needs_gpu and not machine["gpu"]:
            report["not_run"].append(f"{table.title}: there is no GPU")
        elif table.key == "views" and not (others["cupy"] and others["torch"]):
            report["not_run"].append(f"{table.title}: they need CuPy and PyTorch")
        else:
            report["tables"].append(measure(table, real_contenders if table.needs_gpu else [*on_idle.values()]))
            report["not_run"] += [f"{name}: it fails on NVIDIA's" for name in report["tables"][-1].get("refused", ())]
            print(f"\n{table.title}\n{table_text(report['tables'][-1])}", flush=True)
    if "growth" in parts:
        growths = endurance.over_calls(on_idle[OURS])
        growths += endurance.over_allocations(on_gpu[OURS]) if machine["gpu"] else []
        report["growth"] = [dataclasses.asdict(each) for each in growths]
        print(f"\nGrowth\n{growth_text(report['growth'])}")
    return report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", type=Path, required=True, help="a folder that holds our packages")
    parser.add_argument("--peer", type=Path, required=True, help="a folder that holds NVIDIA's")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS, help="the tables to measure")
    parser.add_argument("--json", type=Path, default=Path("build", "benchmark.json"), help="where to write the results")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("the benchmark runs only on Linux")
    for flag, folder in (("--ours", options.ours), ("--peer", options.peer)):
        if not (folder / "cuda" / "bindings").is_dir():
            parser.error(f"{flag}: {folder} holds no cuda/bindings. Fill it with pip install --target.")
    if options.json.is_dir():
        parser.error(f"--json: {options.json} is a folder")
    options.json.parent.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        report = run(options.ours.resolve(), options.peer.resolve(), options.only, Path(scratch))
    options.json.write_text(json.dumps(report, indent=1) + "\n")
    print()
    for line in report["not_run"]:
        print(f"Not run. {line}")
    print("\n".join(f"Missed. {line}" for line in misses(report)) or "Every goal that was measured holds.")
    print(f"The results are in {options.json}")


if __name__ == "__main__":
    main()
