"""The front door. `nox -l` lists the sessions, and `python bootstrap.py` runs nox where it is not installed."""

import importlib
import pkgutil
import sys
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).resolve().parent))
import tasks
from tasks.project import MAJORS

nox.needs_version = ">=2025.5"
nox.options.reuse_venv = "yes"
nox.options.envdir = f".nox/{sys.implementation.cache_tag}{getattr(sys, 'abiflags', '')}"
nox.options.sessions = ["lint", *(f"test-{major}" for major in MAJORS)]

for module in pkgutil.iter_modules(tasks.__path__):
    importlib.import_module(f"tasks.{module.name}")
