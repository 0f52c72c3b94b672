"""The site and its previews, on a real git remote."""

import subprocess

import pytest

from tasks import pages


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=gh-pages", "remote")
    git(tmp_path, "clone", "remote", "clone")
    git(tmp_path / "clone", "commit", "--allow-empty", "--message=Start")
    git(tmp_path / "clone", "push", "origin", "HEAD:gh-pages")
    git(tmp_path, "clone", "remote", "other")
    return tmp_path / "remote"


def site(folder, page):
    (folder / page).mkdir()
    (folder / page / "index.html").touch()
    (folder / page / f"{page}.html").touch()
    return folder / page


def served(remote):
    return set(git(remote, "ls-tree", "-r", "--name-only", "gh-pages").split()) - {".nojekyll"}


def test_the_site_and_previews_leave_each_other_alone(remote, tmp_path):
    clone = tmp_path / "other"
    pages.publish(clone, site(tmp_path, "old"), None)
    pages.publish(clone, site(tmp_path, "seven"), 7)
    pages.publish(clone, site(tmp_path, "eight"), 8)
    pages.publish(clone, site(tmp_path, "new"), None)
    pages.publish(clone, None, 7)
    pages.publish(clone, None, 9)
    assert served(remote) == {"index.html", "new.html", "preview/8/index.html", "preview/8/eight.html"}


def test_a_run_that_is_overtaken_tries_again(remote, tmp_path, monkeypatch):
    update = pages.update

    def overtaken(*arguments):
        monkeypatch.setattr(pages, "update", update)
        pages.publish(tmp_path / "clone", site(tmp_path, "first"), 1)
        update(*arguments)

    monkeypatch.setattr(pages, "update", overtaken)
    pages.publish(tmp_path / "other", site(tmp_path, "second"), 2)
    assert {"preview/1/first.html", "preview/2/second.html"} < served(remote)


def test_what_is_no_site_is_not_published(remote, tmp_path):
    pages.publish(tmp_path / "other", site(tmp_path, "good"), None)
    with pytest.raises(ValueError, match="not a built site"):
        pages.publish(tmp_path / "other", tmp_path / "missing", None)
    assert served(remote) == {"index.html", "good.html"}


def test_another_branch_is_never_reset(remote, tmp_path):
    git(tmp_path / "other", "switch", "--create", "work")
    with pytest.raises(ValueError, match="not a clone with gh-pages checked out"):
        pages.publish(tmp_path / "other", None, 1)
