"""Run other projects' code on our wheels and on NVIDIA's, and fail if a test passes only on NVIDIA's.

The clients, pytest, pytest-xdist and pytest-timeout must be importable. It needs Linux, and no network.
PYTEST_ADDOPTS reaches each run of pytest.
"""

import argparse
import importlib.metadata
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

import environment
import numba_inputs
import outcomes
from client_plugin import has_gpu
from environment import Environment
from outcomes import Outcomes

HERE = Path(__file__).resolve().parent
NUMBA_TESTS = "numba_cuda/numba/cuda/tests"
NUMBA_OPTIONS = ["--import-mode=importlib", "-o", "consider_namespace_packages=true"]
# Each client, with the file in programs/ that exercises it.
PROGRAMS = {
    "numba-cuda": "test_numba.py",
    "numba-cuda-mlir": "test_numba_mlir.py",
    "torch": "test_pytorch.py",
    "cupy-cuda13x": "test_cupy.py",
    "nvmath-python": "test_nvmath.py",
    "cuda-cccl": "test_cccl.py",
    "rmm-cu13": "test_rmm.py",
}
CLIENTS = ["cuda-core", *PROGRAMS]
# More failures than this are no accident of a busy machine.
MOST_TO_REPEAT = 20


@dataclass(frozen=True)
class Suite:
    name: str
    # What the tests' names are relative to. By default it is the environment's site-packages.
    root: Path | None
    paths: list[str]
    options: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    workers: int = 0
    # A client's own tests may fail on both sides. A program of ours that does so shows nothing.
    must_pass: bool = False


def suites_for(client: str, workers: int, scratch: Path) -> Iterator[Suite]:
    if client == "cuda-core":
        # Our tests of the API that both offer, on NVIDIA's binary.
        variables = {"CUDA_CORE_TEST_PEER": "1"}
        yield Suite(client, HERE.parent / "cuda_core", ["tests"], ["-m", "not ours_only"], variables, workers)
        return
    yield Suite(client, HERE / "programs", [PROGRAMS[client]], must_pass=True)
    if client == "numba-cuda":
        parts = ["cudapy", "cudadrv", "nocuda", "doc_examples"] if has_gpu() else ["nocuda"]
        paths = [f"{NUMBA_TESTS}/{part}" for part in parts]
        variables = numba_inputs.build(scratch / "numba-inputs") if has_gpu() else {}
        yield Suite(f"{client}-suite", None, paths, NUMBA_OPTIONS, variables, workers)


def run_pytest(suite: Suite, side: Environment, other_side: Environment, stem: Path) -> Outcomes:
    root = suite.root or side.site_packages
    reports, log = stem.with_suffix(".jsonl"), stem.with_suffix(".log")
    reports.write_text("")
    command = [str(side.python), "-m", "pytest", "-c", os.devnull, f"--rootdir={root}", f"--confcutdir={root}"]
    command += ["-p", "client_plugin", "-p", "xdist.plugin", "-p", "pytest_timeout", "-p", "no:cacheprovider"]
    command += ["-q", "--timeout=300", "--durations=10", "--continue-on-collection-errors"]
    command += [f"--numprocesses={suite.workers}", "--dist=loadfile", *suite.options]
    command += [str(root / path) for path in suite.paths]
    variables = {"CLIENT_REPORTS": str(reports), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **suite.variables}
    variables["OTHER_SIDE_PYTHON"] = str(other_side.python)
    with log.open("w") as output, tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, env=side.variables() | variables, stdout=output, stderr=output)
    found = outcomes.read(reports)
    # Any other status is a crash, even one at exit, or a run that never began.
    return found if done.returncode in (0, 1) else found | {outcomes.WHOLE_RUN: "failed"}


def run_both(suite: Suite, sides: list[Environment], out: Path) -> list[Outcomes]:
    stems = [out / f"{suite.name}-{label}" for label in ("ours", "peer")]
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(run_pytest, [suite, suite], sides, reversed(sides), stems))
    for label, result in zip(("ours", "NVIDIA's"), results, strict=True):
        print(f"{suite.name} on {label}: {outcomes.summary(result)}", flush=True)
    return results


def compare(suite: Suite, sides: list[Environment], out: Path) -> bool:
    ours, peer = run_both(suite, sides, out)
    unsure = sorted({*outcomes.regressions(ours, peer), *outcomes.regressions(peer, ours)})
    if suite.workers and 0 < len(unsure) <= MOST_TO_REPEAT:
        # Some tests have time limits, which they miss beside other workers.
        print("Repeating, one at a time:", *unsure, sep="\n  ")
        repeated = run_both(replace(suite, name=f"{suite.name}-repeat", paths=unsure, workers=0), sides, out)
        ours, peer = ours | repeated[0], peer | repeated[1]
    faults = outcomes.faults(ours, peer, must_pass=suite.must_pass)
    for test in sorted({*faults, *outcomes.failures(ours), *outcomes.failures(peer)}):
        verdict = "FAULT" if test in faults else "note"
        print(f"  {verdict}: {test}: ours {ours.get(test, 'absent')}, NVIDIA's {peer.get(test, 'absent')}", flush=True)
    return not faults and "passed" in ours.values()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ours", type=Path, required=True, help="a folder with our three wheels")
    parser.add_argument("--peer", type=Path, required=True, help="a folder with NVIDIA's three wheels")
    parser.add_argument("--out", type=Path, default=Path("build/clients"), help="where logs and outcomes go")
    parser.add_argument("--only", nargs="+", choices=CLIENTS, default=CLIENTS, metavar="CLIENT", help=str(CLIENTS))
    parser.add_argument("--workers", type=int, default=(os.cpu_count() or 2) // 2, help="processes for each side")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    ours, peer = environment.find_wheels(arguments.ours), environment.find_wheels(arguments.peer)
    if not all(map(environment.is_ours, ours.values())) or any(map(environment.is_ours, peer.values())):
        raise SystemExit("--ours must hold only our wheels, which are numbered from X.Y.100, and --peer only NVIDIA's")
    for client in arguments.only:
        if client != "cuda-core":
            try:
                print(client, importlib.metadata.version(client))
            except importlib.metadata.PackageNotFoundError:
                raise SystemExit(f"{client} is not installed: install it, or leave it out with --only") from None
    print(*(wheel.name for wheel in [*ours.values(), *peer.values()]), sep="\n")
    if not has_gpu():
        print("There is no GPU, so only the tests that need none will run.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    stacks = {"ours": ours, "peer": peer, "mixed": ours | {"core": peer["core"]}}
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        sides = {name: environment.create(scratch / name, wheels) for name, wheels in stacks.items()}
        for side in sides.values():
            (side.site_packages / "client_plugin.py").symlink_to(HERE / "client_plugin.py")
        for client in dict.fromkeys(arguments.only):
            pair = [sides["mixed" if client == "cuda-core" else "ours"], sides["peer"]]
            for suite in suites_for(client, arguments.workers, scratch):
                if not compare(suite, pair, arguments.out.resolve()):
                    failed.append(suite.name)
    print(
        f"Failed: {', '.join(failed)}. The logs are in {arguments.out}."
        if failed
        else "Whatever passes on NVIDIA's packages passes on ours."
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
