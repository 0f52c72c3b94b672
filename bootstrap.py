"""Runs nox, fetching it first if need be: `python bootstrap.py -s demo`."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
NOX = "nox>=2025.5"


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Python 3.11 or later is needed, and this is {sys.version.split()[0]}.")
    tools = ROOT / ".tools" / f"{sys.implementation.cache_tag}{getattr(sys, 'abiflags', '')}"
    python = tools / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    ready = tools / "ready"
    if not ready.exists() or not python.exists():
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            sys.exit("This Python has no C headers. On Debian or Ubuntu: apt install python3-dev python3-venv")
        venv.create(tools, clear=True, with_pip=True)
        if subprocess.call([python, "-m", "pip", "install", "--quiet", NOX]):
            sys.exit("pip could not fetch nox.")
        ready.touch()
    return subprocess.call([python, "-m", "nox", *sys.argv[1:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
