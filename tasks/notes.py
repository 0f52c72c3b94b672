"""Release notes. Each package keeps fragments in its changes/ folder, which towncrier moves into its CHANGELOG.md."""

import argparse
import runpy

import nox

from tasks.project import ROOT

TOWNCRIER = "towncrier==26.9.0"
PACKAGES = sorted(path.parent.name for path in ROOT.glob("cuda_*/CHANGELOG.md"))
# Some editors start a fragment with one, and towncrier copies it.
_BYTE_ORDER_MARK = "\ufeff"


def has_fragments(package: str) -> bool:
    return any(path.name != ".gitkeep" for path in (ROOT / package / "changes").glob("*"))


def towncrier(session: nox.Session, package: str, *options: str) -> str:
    command = ["towncrier", "build", "--config", str(ROOT / "towncrier.toml"), "--dir", str(ROOT / package)]
    return str(session.run(*command, *options, silent=True, stderr=None)).replace(_BYTE_ORDER_MARK, "")


def draft(session: nox.Session, package: str) -> str:
    return towncrier(session, package, "--draft", "--version", "Unreleased") if has_fragments(package) else ""


def build(session: nox.Session, package: str) -> None:
    (version_file,) = (ROOT / package).glob("cuda/*/_version.py")
    version = runpy.run_path(str(version_file))["__version__"]
    changelog = ROOT / package / "CHANGELOG.md"
    if not has_fragments(package):
        session.error(f"{package}/changes holds no notes.")
    if f"## {version}" in changelog.read_text("utf-8-sig").splitlines():
        session.error(f"{package}/CHANGELOG.md already has {version}. First raise {version_file.relative_to(ROOT)}.")
    towncrier(session, package, "--yes", "--version", version)
    changelog.write_text(changelog.read_text("utf-8").replace(_BYTE_ORDER_MARK, ""), "utf-8", newline="\n")
    session.log(f"The notes of {version} are in {package}/CHANGELOG.md")


@nox.session
def notes(session: nox.Session) -> None:
    """Show the unreleased notes. `-- --build cuda_core` moves that package's into its changelog."""
    parser = argparse.ArgumentParser(prog="nox -s notes --")
    parser.add_argument("package", nargs="?", choices=PACKAGES, help="by default, all of them")
    parser.add_argument("--build", action="store_true", help="write the changelog, and remove the fragments")
    arguments = parser.parse_args(session.posargs)
    if arguments.build and not arguments.package:
        parser.error(f"--build needs a package: {', '.join(PACKAGES)}")
    session.install("--quiet", TOWNCRIER)
    if arguments.build:
        build(session, arguments.package)
        return
    for package in [arguments.package] if arguments.package else PACKAGES:
        print(f"# {package}\n\n{draft(session, package) or 'Nothing is unreleased.'}\n")
