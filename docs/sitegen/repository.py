"""The Sphinx extension that gives files outside docs/ a page, so that one link works here and in the repository."""

import os
import re
import shutil
from pathlib import Path

from sphinx.application import Sphinx

from sitegen import BUILD, DOCS, ROOT

_MIRROR = DOCS / "repository"
_MIRRORED = ["CONTRIBUTING.md", "cuda_*/CHANGELOG.md", "cuda_*/OMISSIONS.md", "examples/**/*.py", "examples/**/*.pyx"]
_LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")


def _page_of(path: Path) -> Path:
    return _MIRROR / (str(path.relative_to(ROOT)).removesuffix(".md") + ".md")


def _relink(text: str, written_in: Path, shown_in: Path) -> str:
    def moved(link: re.Match[str]) -> str:
        target = (written_in / link[0]).resolve()
        if target.is_relative_to(ROOT) and _page_of(target).exists():
            target = _page_of(target)
        return Path(os.path.relpath(target, shown_in)).as_posix()

    return _LINK.sub(moved, text)


def _text_of(path: Path) -> str:
    text = path.read_text("utf-8-sig")
    if path.suffix != ".md":
        language = "cython" if path.suffix == ".pyx" else "python"
        code = re.sub(r"(?m)^ *# (start|end): [\w-]+\n", "", text)
        folder = path.parent.relative_to(ROOT).as_posix()
        return f"# {path.name}\n\nIn `{folder}/`.\n\n````{language}\n{code}````\n"
    draft = BUILD / f"unreleased-{path.parent.name}.md"
    if path.name == "CHANGELOG.md" and draft.exists():
        text = text.replace("\n## ", f"\n{draft.read_text('utf-8')}\n## ", 1)
    return text


def _write_pages(app: Sphinx) -> None:
    shutil.rmtree(_MIRROR, ignore_errors=True)
    for pattern in _MIRRORED:
        for path in ROOT.glob(pattern):
            _page_of(path).parent.mkdir(parents=True, exist_ok=True)
            _page_of(path).write_text(f"---\norphan: true\n---\n{_text_of(path)}", "utf-8")


def _fix_links(app: Sphinx, docname: str, source: list[str]) -> None:
    folder = (DOCS / docname).parent
    if folder == DOCS:
        source[0] = _relink(source[0], DOCS, DOCS)
    elif folder.is_relative_to(_MIRROR) and "/examples/" not in docname:
        source[0] = _relink(source[0], ROOT / folder.relative_to(_MIRROR), folder)


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", _write_pages)
    app.connect("source-read", _fix_links)
