"""Running the tests and the demo on the built wheels."""

import sys

import nox

from tasks.archives import ARCHIVE_TOOLS
from tasks.project import NEWEST, ROOT, TEST_TOOLS, TOOLKITS, add_for_each_major, install_wheels, toolkit

NO_TESTS_COLLECTED = 5


def requirements_of_tests(major: str) -> list[str]:
    pins = TOOLKITS[major]
    parts = {*pins["build_parts"], *pins["library_parts"], *pins["test_parts"]}
    parts |= set(pins["linux_library_parts"] if sys.platform == "linux" else ())
    return [*TEST_TOOLS, toolkit(major, sorted(parts)), *pins["test_pins"]]


def install_test_tools(session: nox.Session, major: str) -> None:
    session.install("--quiet", *requirements_of_tests(major))


def install_for_tests(session: nox.Session, major: str) -> None:
    install_test_tools(session, major)
    install_wheels(session, major)


def run_pytest(session: nox.Session, command: list[str]) -> None:
    """Run the tests that the arguments name, or else all. Core's need their own process, for the simulated driver."""
    if any((ROOT / argument.partition("::")[0]).exists() for argument in session.posargs):
        session.run(*command, *session.posargs)
        return
    # An argument such as `-k` may leave one of the two with no tests.
    success_codes = [0, NO_TESTS_COLLECTED] if session.posargs else [0]
    session.run(*command, *session.posargs, success_codes=success_codes)
    session.run(*command, "cuda_core/tests", *session.posargs, success_codes=success_codes)


def test(session: nox.Session, major: str) -> None:
    """Run the tests on this major's wheels. Arguments go to pytest."""
    install_for_tests(session, major)
    # The doctor's tests make up their own installs, so one major's run covers them.
    once = [] if major == NEWEST or session.posargs else ["--ignore=cuda_pathfinder/tests/test_pathfinder_doctor.py"]
    run_pytest(session, ["pytest", *once])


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
