"""Threads, fork and exit on a Python that has no GIL."""

import nox

from tasks.build import build
from tasks.project import NEWEST
from tasks.test import install_for_tests, run_pytest

# Parts of the names of tests, or of their files and folders.
SUBJECTS = "reliability lifetime thread racing race fork exit callback blocking gil"

# Otherwise nox would report success on a machine that has no such Python.
nox.options.error_on_missing_interpreters = True


@nox.session(name="free-threaded", python="3.14t")
def free_threaded(session: nox.Session) -> None:
    """Build for python3.14t, and run the tests of threads, fork and exit on it. Arguments go to pytest."""
    # PYTHON_GIL=0 would hide a module that turns the GIL on, which one of the tests looks for.
    session.env["PYTHON_GIL"] = None
    session.run("python", "-c", "import sys; sys.exit(sys._is_gil_enabled() and 'This Python has a GIL.')")
    build(session, NEWEST)
    install_for_tests(session, NEWEST)
    # Some tests load extensions of their own, which would turn the GIL on for all that follow.
    run_pytest(session, ["python", "-X", "gil=0", "-m", "pytest", "-k", " or ".join(SUBJECTS.split())])
