"""Checking the GitHub workflows."""

import os
import shutil

import nox

from tasks.project import ROOT, conda_environment

TOOLS = {"actionlint": "actionlint>=1.7", "shellcheck": "shellcheck>=0.10"}


def find_tools(session: nox.Session) -> dict[str, str]:
    """Both are required: without shellcheck, actionlint passes the scripts unread."""
    prefix = ROOT / ".tools" / "actionlint"
    search_path = f"{os.environ.get('PATH', '')}{os.pathsep}{prefix / 'bin'}"

    def found() -> dict[str, str]:
        return {name: path for name in TOOLS if (path := shutil.which(name, path=search_path))}

    if len(found()) < len(TOOLS) and shutil.which("micromamba"):
        conda_environment(session, prefix.name, list(TOOLS.values()))
    if missing := [name for name in TOOLS if name not in found()]:
        session.error(
            f"The workflows were not checked, for want of {' and '.join(missing)}. Put them on PATH, or install "
            "micromamba (https://mamba.readthedocs.io), and this task will fetch them from conda-forge."
        )
    return found()


@nox.session(venv_backend="none")
def actionlint(session: nox.Session) -> None:
    """Run actionlint, with shellcheck, on the workflows, and shellcheck on .ci/run."""
    tools = find_tools(session)
    # Named one by one, since actionlint finds them by itself only in a git checkout.
    workflows = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob(".github/workflows/*.yml"))
    options = ["-config-file", ".github/actionlint.yaml", "-shellcheck", tools["shellcheck"]]
    session.run(tools["actionlint"], *options, *workflows, external=True)
    session.run(tools["shellcheck"], ".ci/run", external=True)
