"""The documentation site."""

import shutil

import nox

from tasks.notes import PACKAGES, TOWNCRIER, draft
from tasks.project import MAJORS, ROOT, our_packages, wheel_folder

SITE_TOOLS = ["sphinx>=9,<10", "myst-parser>=5,<6", "furo==2025.12.19", "sphinx-copybutton==0.5.2", "griffe>=2.4,<3"]
BUILD = ROOT / "build" / "docs"


@nox.session(requires=[f"build-{major}" for major in MAJORS])
def docs(session: nox.Session) -> None:
    """Build the site into build/docs/html. A warning is an error."""
    session.install("--quiet", *SITE_TOOLS, TOWNCRIER, "numpy")
    shutil.rmtree(BUILD, ignore_errors=True)
    for major in MAJORS:
        folder = str(BUILD / f"cu{major}")
        source = ["--no-index", "--find-links", str(wheel_folder(major))]
        session.install("--quiet", "--no-compile", "--no-deps", "--target", folder, *source, *our_packages(major))
        with session.chdir("docs"):
            session.run("python", "-m", "sitegen.describe", major, env={"PYTHONPATH": folder})
    for package in PACKAGES:
        if notes := draft(session, package):
            (BUILD / f"unreleased-{package}.md").write_text(notes, "utf-8")
    options = ["--fail-on-warning", "--quiet", "--doctree-dir", str(BUILD / "doctrees")]
    session.run("sphinx-build", *options, "docs", str(BUILD / "html"))
    session.log(f"Open {BUILD / 'html' / 'index.html'}")
