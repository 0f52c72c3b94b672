"""Releasing one package from its tag. Each step takes the tag, and works in dist/release."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import nox

from tasks.archives import ARCHIVE_TOOLS, build_sdists, check_archives
from tasks.project import PACKAGE_FOLDERS, ROOT, archive_stem, majors_of, version_file, version_of
from tasks.wheels import PLATFORMS, PYTHONS

FOLDER = ROOT / "dist" / "release"
# Lower numbers are NVIDIA's, under the same names.
FIRST_OF_OURS = 100


class Refusal(Exception):
    """Why there will be no release."""


@dataclass(frozen=True)
class Release:
    tag: str
    folder: str
    version: str
    notes: str

    @property
    def title(self) -> str:
        return archive_stem(self.folder).replace("-", " ").replace("_", "-")


def changelog_section(changelog: str, version: str) -> str:
    lines = [line.rstrip() for line in changelog.splitlines()]
    if f"## {version}" not in lines:
        return ""
    section: list[str] = []
    in_code = False
    for line in lines[lines.index(f"## {version}") + 1 :]:
        in_code ^= line.lstrip().startswith("```")
        if line.startswith("## ") and not in_code:
            break
        section.append(line)
    return "\n".join(section).strip()


def release_of(tag: str) -> Release:
    folders = {folder.removeprefix("cuda_").replace("_", "-"): folder for folder in PACKAGE_FOLDERS}
    name, _, version = tag.rpartition("-v")
    if name not in folders:
        raise Refusal(f"{tag!r} names no package. A tag is one of: {', '.join(f'{n}-v<version>' for n in folders)}")
    folder = folders[name]
    source = version_file(folder).relative_to(ROOT).as_posix()
    if version != version_of(folder):
        raise Refusal(f"The tag says {version!r}, but {source} says {version_of(folder)!r}.")
    numbers = re.fullmatch(r"(\d+)\.\d+\.(\d+)", version)
    if not numbers or int(numbers[2]) < FIRST_OF_OURS:
        raise Refusal(f"{source} must say X.Y.Z, with Z at least {FIRST_OF_OURS}, and says {version!r}.")
    if name.startswith("bindings") and [numbers[1]] != majors_of(folder):
        raise Refusal(f"{source} says {version!r}, which is for another CUDA major.")
    notes = changelog_section((ROOT / folder / "CHANGELOG.md").read_text("utf-8-sig"), version)
    if not notes:
        raise Refusal(f"{folder}/CHANGELOG.md has no text under '## {version}'. Run: nox -s notes -- --build {folder}")
    return Release(tag, folder, version, notes)


def expected_files(release: Release) -> list[str]:
    """A glob pattern for each file."""
    stem = archive_stem(release.folder)
    stems = [f"{stem}+cu{major}" for major in majors_of(release.folder)] if release.folder == "cuda_core" else [stem]
    tags = [f"{python.rstrip('t')}-{python}-{platform}" for python in PYTHONS for platform in PLATFORMS]
    tags = tags if majors_of(release.folder) else ["py3-none-any"]
    return [f"{stem}.tar.gz", *(f"{stem}-{tag}.whl" for stem in stems for tag in tags)]


def files_of(release: Release, folder: Path) -> list[Path]:
    """Everything in `folder`, provided that it is all of this release and nothing else."""
    matches = {pattern: sorted(folder.glob(pattern)) for pattern in expected_files(release)}
    files = [paths[0] for paths in matches.values() if paths]
    if strays := sorted(path.name for path in folder.glob("*") if path not in files):
        raise Refusal(f"These files in {folder} are no part of {release.tag}: {', '.join(strays)}")
    if missing := [pattern for pattern, paths in matches.items() if not paths]:
        raise Refusal(f"{folder} lacks these files of {release.tag}: {', '.join(missing)}")
    return files


def _release(session: nox.Session) -> Release:
    if len(session.posargs) != 1:
        session.error(f"Give one tag: nox -s {session.name} -- core-v{version_of('cuda_core')}")
    try:
        return release_of(session.posargs[0])
    except Refusal as refusal:
        session.error(str(refusal))


def _files(session: nox.Session, release: Release) -> list[Path]:
    try:
        return files_of(release, FOLDER)
    except Refusal as refusal:
        session.error(str(refusal))


@nox.session(name="release-source")
def source(session: nox.Session) -> None:
    """Check a tag, and build its package's sdist, and its wheel if that is pure Python."""
    release = _release(session)
    build_sdists(session, FOLDER, [release.folder])
    compiled = bool(majors_of(release.folder))
    if not compiled:
        (sdist,) = FOLDER.iterdir()
        session.run("python", "-m", "pip", "wheel", "--no-deps", "--wheel-dir", str(FOLDER), str(sdist), silent=True)
    if output := os.environ.get("GITHUB_OUTPUT"):
        with open(output, "a", encoding="utf-8") as file:
            file.write(f"folder={release.folder}\ncompiled={str(compiled).lower()}\n")


@nox.session(name="release-check")
def check(session: nox.Session) -> None:
    """Check that dist/release holds all of a tag's files and no others, and that each is fit to hand out."""
    release = _release(session)
    files = _files(session, release)
    session.install("--quiet", *ARCHIVE_TOOLS)
    check_archives(session, release.folder, files)


@nox.session(name="release-publish", venv_backend="none")
def publish(session: nox.Session) -> None:
    """Make a tag's GitHub release from dist/release. It installs nothing, as it runs with the right to write."""
    release = _release(session)
    files = _files(session, release)
    if not shutil.which("gh"):
        session.error("GitHub's command-line tool is missing: https://cli.github.com")
    notes = ROOT / "build" / "release-notes.md"
    notes.parent.mkdir(exist_ok=True)
    notes.write_text(release.notes + "\n", "utf-8")
    # No one package's release is the repository's latest.
    options = ["--verify-tag", "--latest=false", "--title", release.title, "--notes-file", str(notes)]
    session.run("gh", "release", "create", release.tag, *options, *map(str, files), external=True)
