"""Publishing the built site on the gh-pages branch: main's at the root, and each pull request's in preview/<number>."""

import argparse
import shutil
import subprocess
from pathlib import Path

import nox

PREVIEWS = "preview"
_ATTEMPTS = 5
# GitHub's own name and address for commits that a workflow makes.
_AUTHOR = ["user.name=github-actions[bot]", "user.email=41898282+github-actions[bot]@users.noreply.github.com"]


def update(pages: Path, site: Path | None, pull_request: int | None) -> None:
    """With no site, a preview is removed."""
    if site and not (site / "index.html").is_file():
        raise ValueError(f"{site} is not a built site: it has no index.html")
    target = pages if pull_request is None else pages / PREVIEWS / str(pull_request)
    for path in target.glob("*"):
        if pull_request is None and path.name in (".git", "CNAME", PREVIEWS):
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    if site:
        shutil.copytree(site, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git*"))
    # Otherwise GitHub leaves out the folders whose names start with an underscore.
    (pages / ".nojekyll").touch()


def publish(pages: Path, site: Path | None, pull_request: int | None) -> None:
    """`pages` is a clone that serves nothing else. Runs may overlap, so a refused push starts again from the top."""

    def git(*arguments: str, check: bool = True) -> bool:
        return subprocess.run(["git", "-C", str(pages), *arguments], check=check).returncode == 0

    branch = subprocess.run(["git", "-C", str(pages), "branch", "--show-current"], capture_output=True, text=True)
    if not (pages / ".git").exists() or branch.stdout.strip() != "gh-pages":
        raise ValueError(f"{pages} is not a clone with gh-pages checked out")
    what = "the site" if pull_request is None else f"the preview of pull request {pull_request}"
    for _ in range(_ATTEMPTS):
        git("fetch", "--quiet", "origin", "gh-pages")
        git("reset", "--quiet", "--hard", "FETCH_HEAD")
        update(pages, site, pull_request)
        git("add", "--all")
        if git("diff", "--cached", "--quiet", check=False):
            return
        author = [word for setting in _AUTHOR for word in ("-c", setting)]
        git(*author, "commit", "--quiet", "--message", f"{'Publish' if site else 'Remove'} {what}")
        if git("push", "--quiet", "origin", "HEAD:gh-pages", check=False):
            return
    raise ValueError(f"the push to gh-pages was refused {_ATTEMPTS} times")


@nox.session(venv_backend="none")
def pages(session: nox.Session) -> None:
    """Publish the built site or a pull request's preview, or remove a preview. For the docs workflow."""
    parser = argparse.ArgumentParser(prog="nox -s pages --")
    parser.add_argument("clone", type=Path, help="a clone of the gh-pages branch, which will be reset")
    parser.add_argument("--site", type=Path, help="the built site. Without it, the preview is removed")
    parser.add_argument("--pull-request", type=int)
    arguments = parser.parse_args(session.posargs)
    if not arguments.site and arguments.pull_request is None:
        parser.error("give --site, --pull-request or both")
    try:
        publish(arguments.clone, arguments.site, arguments.pull_request)
    except (ValueError, subprocess.CalledProcessError) as error:
        session.error(str(error))
