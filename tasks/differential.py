"""Comparing the bindings and cuda.core with NVIDIA's, call by call."""

import sys

import nox

from tasks.project import LIBCLANG, NEWEST, PEER, ROOT, add_for_each_major, install_wheels
from tasks.test import install_for_tests

PEER_BINDINGS = {"12": "cuda-bindings==12.9.11", "13": "cuda-bindings==13.5.1"}


def install_peer(session: nox.Session, pins: list[str]) -> str:
    """NVIDIA's packages have our names, so they get a folder of their own."""
    folder = ROOT / "build" / "peers" / f"{sys.implementation.cache_tag}{sys.abiflags}-{'-'.join(pins)}"
    if not folder.is_dir():
        session.install("--quiet", "--no-deps", "--target", str(folder), *pins)
    return str(folder)


def differential(session: nox.Session, major: str) -> None:
    """Send the same calls to our bindings and to NVIDIA's, over stand-in libraries. Arguments go to pytest."""
    if sys.platform != "linux":
        session.skip("the stand-in libraries need Linux")
    session.install("--quiet", "pytest>=8", "hypothesis", "numpy", LIBCLANG)
    install_wheels(session, major)
    pins = [PEER_BINDINGS[major], *(pin for pin in PEER if pin.startswith("cuda-pathfinder"))]
    environment = {"CUDA_BINDINGS_PEER": install_peer(session, pins)}
    session.run("pytest", "shared_codegen/tests/differential", *session.posargs, env=environment)


add_for_each_major("differential", differential)


@nox.session(name="differential-core", requires=[f"build-{NEWEST}"])
def differential_core(session: nox.Session) -> None:
    """Send the same calls to our cuda.core and to NVIDIA's, on a GPU or the simulator. Arguments go to pytest."""
    if sys.platform != "linux":
        session.skip("the comparison needs Linux")
    install_for_tests(session, NEWEST)
    environment = {"CUDA_CORE_PEER": install_peer(session, PEER)}
    session.run("pytest", "cuda_core/tests/comparison", *session.posargs, env=environment)
