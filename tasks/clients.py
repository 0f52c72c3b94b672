"""Other projects' code, on our wheels."""

from pathlib import Path

import nox

from tasks.project import NEWEST, PEER, install_wheels, wheel_folder

CLIENTS = [
    "numba-cuda[cu13]==0.30.4",
    "numba-cuda-mlir[cu13]==0.5.4",
    "torch==2.11.0",
    "cupy-cuda13x==14.2.0",
    "nvmath-python[cu13]==1.1.0",
    "cuda-cccl[cu13]==1.2.1",
    "rmm-cu13==26.10.0",
]
# PyTorch's own pin. Without it pip downloads each newer toolkit in turn, at gigabytes apiece.
TOOLKIT = "cuda-toolkit==13.0.2"
TEST_TOOLS = ["pytest", "pytest-xdist", "pytest-timeout", "hypothesis", "numpy==2.3.*", "scipy", "cffi", "filecheck"]
CHECK_STILL_OURS = """
from importlib.metadata import metadata
for name in ("cuda-bindings", "cuda-core", "cuda-pathfinder"):
    if int(metadata(name)["Version"].partition("+")[0].split(".")[2]) < 100:
        raise SystemExit(f"pip replaced our {name} with NVIDIA's")
"""


@nox.session(requires=[f"build-{NEWEST}"])
def clients(session: nox.Session) -> None:
    """Run numba-cuda, PyTorch and others on our wheels and on NVIDIA's. Arguments go to clients/run.py."""
    install_wheels(session, NEWEST)
    # Nothing here names our packages, so pip keeps them only if they meet every client's requirements.
    session.install("--quiet", "--no-compile", TOOLKIT, *CLIENTS, *TEST_TOOLS)
    session.run("python", "-c", CHECK_STILL_OURS)
    session.run("python", "-m", "pip", "check")
    session.run("pytest", "--quiet", "clients/test_outcomes.py")
    peer = Path(session.create_tmp()) / "-".join(pin.partition("==")[2] for pin in PEER)
    session.run("python", "-m", "pip", "download", "--quiet", "--no-deps", "--dest", str(peer), *PEER)
    session.run("python", "clients/run.py", "--ours", str(wheel_folder(NEWEST)), "--peer", str(peer), *session.posargs)
