"""Installing by the commands in docs/install.md, as a user would, and running the demo."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import nox

from tasks.archives import build_sdists, finish_wheels
from tasks.project import ROOT, add_for_each_major, archive_stem, package_folders, version_of

PAGE = ROOT / "docs" / "install.md"
HEADINGS = {"wheels": "From wheels", "sdists": "From sdists", "git": "From git"}
_LIST_PACKAGES = """
import importlib.metadata, json
print(json.dumps({d.name: [d.version, d.metadata["Summary"]] for d in importlib.metadata.distributions()}))
"""


def documented_commands(page: str, route: str, major: str) -> str:
    """The shell block, under the route's heading, whose first line names the major."""
    section = page.partition(f"\n## {HEADINGS[route]}\n")[2].partition("\n## ")[0]
    blocks = re.findall(rf"^```sh\n(# CUDA {major}\n.*?)^```$", section, re.DOTALL | re.MULTILINE)
    if len(blocks) != 1:
        raise ValueError(f"'{HEADINGS[route]}' has {len(blocks)} blocks that start with '# CUDA {major}', not one")
    return str(blocks[0])


def not_ours(installed: dict[str, list[str]], major: str) -> list[str]:
    """`installed` has the version and summary of each package, by name."""
    faults = []
    for folder in package_folders(major):
        name = archive_stem(folder).partition("-")[0].replace("_", "-")
        wanted = version_of(folder) + (f"+cu{major}" if folder == "cuda_core" else "")
        version, summary = installed.get(name, ["missing", ""])
        if version != wanted or "not NVIDIA's product" not in summary:
            faults.append(f"{name} should be our {wanted}, and is {version} ({summary})")
    return faults


def wheels_from_sdists(session: nox.Session, major: str, dist: Path) -> None:
    built = dist / "unrepaired"
    command = ["python", "-m", "pip", "wheel", "--no-cache-dir", "--no-deps", "--wheel-dir", str(built)]
    session.run(*command, *map(str, dist.glob("sdist/*")), env={"CUDA_CORE_BUILD_MAJOR": major}, silent=True)
    finish_wheels(session, major, built, dist / f"cu{major}")


def follow(session: nox.Session, route: str, major: str, home: Path) -> None:
    commands = documented_commands(PAGE.read_text("utf-8-sig"), route, major)
    environment = home / f"{route} environment"
    session.run("python", "-m", "venv", str(environment))
    python = str(environment / "bin" / "python")
    variables = {
        "REPO": ROOT.as_uri().replace("file:///", "file://localhost/", 1),
        **dict.fromkeys(("PYTHONPATH", "CUDA_PATH", "CUDA_HOME", "CUDA_CORE_BUILD_MAJOR")),
    }
    with session.chdir(home):
        script = f'source "$1/bin/activate"\n{commands}'
        session.run("bash", "-euc", script, "bash", str(environment), env=variables, external=True, silent=True)
        listing = session.run(python, "-c", _LIST_PACKAGES, env=variables, external=True, silent=True, stderr=None)
        if faults := not_ours(json.loads(str(listing)), major):
            session.error("; ".join(faults))
        session.run(python, "-m", "pip", "check", env=variables, external=True)
        session.run(python, shutil.copy(ROOT / "examples" / "core_saxpy.py", home), env=variables, external=True)
    shutil.rmtree(environment)
    session.log(f"{HEADINGS[route]}: the demo runs on CUDA {major} and Python {sys.version.split()[0]}")


def routes(session: nox.Session, major: str) -> None:
    """Install as docs/install.md says, in fresh environments, and run the demo. Arguments: wheels, sdists, git."""
    chosen = session.posargs or list(HEADINGS)
    if unknown := [route for route in chosen if route not in HEADINGS]:
        session.error(f"{unknown[0]!r} is not a route. The routes are: {', '.join(HEADINGS)}")
    if os.name != "posix":
        session.error("The commands are for a POSIX shell.")
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        if chosen != ["git"]:
            build_sdists(session, home / "dist" / "sdist", package_folders(major))
        if "wheels" in chosen:
            wheels_from_sdists(session, major, home / "dist")
        for route in chosen:
            follow(session, route, major, home)


add_for_each_major("routes", routes, needs_wheels=False)
