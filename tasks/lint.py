"""The linters and the type checker."""

import os

import nox

from tasks.docs import SITE_TOOLS
from tasks.project import CYTHON, LINTERS, ROOT


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff and cython-lint on everything hand-written, and mypy on the source."""
    session.install(
        "--quiet",
        *LINTERS,
        *SITE_TOOLS,
        "matplotlib",
        "nox",
        "pytest",
        "types-setuptools",
        "types-docutils",
        "numpy==2.3.*",
        CYTHON,
    )
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    folders = [
        path for path in ROOT.iterdir() if path.name.startswith(("shared_", "cuda_")) and path.name[-1].isalpha()
    ]
    cython_files = [
        str(path.relative_to(ROOT))
        for folder in (*folders, ROOT / "examples")
        for path in sorted(folder.rglob("*.p[xy][xdi]"))
        if path.suffix != ".pyi" and "build" not in path.parts[len(ROOT.parts) :]
    ]
    session.run("cython-lint", *cython_files)
    session.run("mypy")
    # These have the same module names as files of the run above.
    others = ["cuda_bindings_12/cuda", "cuda_bindings_12/_cuda_bindings_legacy.py", "cuda_core/setup.py"]
    others += [f"clients/{path.name}" for path in sorted(ROOT.glob("clients/*.py")) if not path.match("test_*")]
    search_path = os.pathsep.join(["cuda_pathfinder", "cuda_bindings_12", "cuda_core/build_support", "clients"])
    options = ["--config-file=", "--strict", "--explicit-package-bases", "--python-version=3.12"]
    session.run("mypy", *options, *others, env={"MYPYPATH": search_path})
