"""The benchmark."""

import shutil
from pathlib import Path

import nox

from tasks.project import NEWEST, PEER, our_packages, wheel_folder


@nox.session(requires=[f"build-{NEWEST}"])
def bench(session: nox.Session) -> None:
    """Time our bindings beside NVIDIA's. Arguments go to benchmarks/run.py."""
    folder = Path(session.create_tmp())
    ours, peer = folder / "ours", folder / "peer"
    shutil.rmtree(ours, ignore_errors=True)
    source = ["--no-index", "--find-links", str(wheel_folder(NEWEST))]
    session.install("--quiet", "--target", str(ours), "--no-deps", *source, *our_packages(NEWEST))
    session.install("--quiet", "--target", str(ours), "numpy")
    if not peer.exists():
        session.install("--quiet", "--target", str(peer), *PEER)
    session.run("python", "benchmarks/run.py", "--ours", str(ours), "--peer", str(peer), *session.posargs)
