"""Comparing the bindings with NVIDIA's, call by call."""

import sys

import nox

from tasks.project import LIBCLANG, PEER, ROOT, add_for_each_major, install_wheels

PEER_BINDINGS = {"12": "cuda-bindings==12.9.11", "13": "cuda-bindings==13.5.1"}


def differential(session: nox.Session, major: str) -> None:
    """Send the same calls to our bindings and to NVIDIA's, over stand-in libraries. Arguments go to pytest."""
    if sys.platform != "linux":
        session.skip("the stand-in libraries need Linux")
    session.install("--quiet", "pytest>=8", "hypothesis", "numpy", LIBCLANG)
    install_wheels(session, major)
    # NVIDIA's packages have our names, so they get a folder of their own.
    pins = [PEER_BINDINGS[major], *(pin for pin in PEER if pin.startswith("cuda-pathfinder"))]
    folder = ROOT / "build" / "peers" / f"{sys.implementation.cache_tag}{sys.abiflags}-{'-'.join(pins)}"
    if not folder.is_dir():
        session.install("--quiet", "--no-deps", "--target", str(folder), *pins)
    session.run(
        "pytest", "shared_codegen/tests/differential", *session.posargs, env={"CUDA_BINDINGS_PEER": str(folder)}
    )


add_for_each_major("differential", differential)
