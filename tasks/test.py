"""Running the tests and the demo on the built wheels."""

import sys

import nox

from tasks.archives import ARCHIVE_TOOLS
from tasks.project import NEWEST, TEST_TOOLS, TOOLKITS, add_for_each_major, install_wheels, toolkit


def install_test_tools(session: nox.Session, major: str) -> None:
    pins = TOOLKITS[major]
    parts = {*pins["build_parts"], *pins["library_parts"], *pins["test_parts"]}
    parts |= set(pins["linux_library_parts"] if sys.platform == "linux" else ())
    session.install("--quiet", *TEST_TOOLS, toolkit(major, sorted(parts)), *pins["test_pins"])


def install_for_tests(session: nox.Session, major: str) -> None:
    install_test_tools(session, major)
    install_wheels(session, major)


def test(session: nox.Session, major: str) -> None:
    """Run the tests on this major's wheels. Arguments go to pytest."""
    install_for_tests(session, major)
    # The doctor's tests make up their own installs, so one major's run covers them.
    once = [] if major == NEWEST or session.posargs else ["--ignore=cuda_pathfinder/tests/test_pathfinder_doctor.py"]
    session.run("pytest", *once, *session.posargs)


add_for_each_major("test", test)


@nox.session(requires=[f"build-{NEWEST}"])
def demo(session: nox.Session) -> None:
    """Compile a kernel, and launch it if there is a GPU."""
    session.install("--quiet", "numpy", toolkit(NEWEST, ["nvrtc"]))
    install_wheels(session, NEWEST)
    session.run("python", "examples/core_saxpy.py")


@nox.session(name="test-tasks")
def test_tasks(session: nox.Session) -> None:
    """Test the tasks that package, release and publish, and the benchmark. Arguments go to pytest."""
    session.install("--quiet", "pytest>=8", "nox", "pyyaml", *ARCHIVE_TOOLS)
    session.run("python", "-m", "pytest", "tasks/tests", "benchmarks/tests", *session.posargs)
