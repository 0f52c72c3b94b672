"""The benchmark, and the page that shows its results."""

import shutil
from pathlib import Path

import nox

from tasks.project import NEWEST, PEER, our_packages, wheel_folder


@nox.session(requires=[f"build-{NEWEST}"])
def bench(session: nox.Session) -> None:
    """Measure our packages beside NVIDIA's, and on a GPU beside C and CuPy. Arguments go to benchmarks/run.py."""
    session.install("--quiet", "numpy")
    if shutil.which("nvidia-smi"):
        peers = [f"cupy-cuda{NEWEST}x", "torch", "apache-tvm-ffi[cpp]"]
        session.install("--quiet", *peers, f"cuda-toolkit[cudart,nvrtc]=={NEWEST}.*")
    folder = Path(session.create_tmp())
    ours, peer = folder / "ours", folder / "peer"
    shutil.rmtree(ours, ignore_errors=True)
    source = ["--no-index", "--find-links", str(wheel_folder(NEWEST))]
    session.install("--quiet", "--target", str(ours), "--no-deps", *source, *our_packages(NEWEST))
    if not peer.exists():
        session.install("--quiet", "--target", str(peer), *PEER)
    session.run("python", "benchmarks/run.py", "--ours", str(ours), "--peer", str(peer), *session.posargs)


@nox.session(name="bench-page")
def bench_page(session: nox.Session) -> None:
    """Write the tables and the chart of docs/performance.md from benchmarks/results/."""
    session.install("--quiet", "matplotlib")
    session.run("python", "benchmarks/chart.py")
    session.run("python", "benchmarks/page.py")
