"""What actionlint does not check about the workflows."""

import os
import re
import subprocess
import sys

import pytest
import yaml

from tasks.project import MAJORS, ROOT

WORKFLOWS = {path.stem: yaml.load(path.read_text(), yaml.BaseLoader) for path in ROOT.glob(".github/workflows/*.yml")}
JOBS = {f"{name}:{key}": job for name, workflow in WORKFLOWS.items() for key, job in workflow["jobs"].items()}
SCRIPTS = [step["run"] for job in JOBS.values() for step in job.get("steps", ()) if "run" in step]


def nox(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "nox", *arguments], cwd=ROOT, capture_output=True, text=True, **options
    )


def test_every_task_that_is_called_exists():
    known = set(re.findall(r"^[*-] (\S+)", nox("--list").stdout, re.MULTILINE))
    scripts = [(ROOT / ".ci/run").read_text(), *SCRIPTS]
    lists = re.findall(r"bootstrap\.py -s (.*?)(?: -- .*)?$", "\n".join(scripts).replace('"', ""), re.MULTILINE)
    lists += [task for job in JOBS.values() for task in job.get("strategy", {}).get("matrix", {}).get("task", ())]
    names = {name for names in lists for name in names.split()} - {"$TASK"}
    called = {name.replace("$MAJOR", major) for name in names for major in MAJORS}
    assert {"regen", "test-12", "release-publish"} <= called
    assert called - known == set()


def test_no_expression_is_pasted_into_a_script():
    assert [script for script in SCRIPTS if "${{" in script] == []


def test_only_publishing_may_write():
    assert all(workflow["permissions"] == {"contents": "read"} for workflow in WORKFLOWS.values())
    writers = {name for name, job in JOBS.items() if "permissions" in job}
    assert writers == {"docs:publish", "docs:remove-preview", "release:publish"}


def test_no_pull_request_reaches_a_self_hosted_runner():
    users = {name.partition(":")[0] for name, job in JOBS.items() if "self-hosted" in job.get("runs-on", ())}
    assert users == {"gpu"}
    assert set(WORKFLOWS["gpu"]["on"]) == {"push", "workflow_dispatch"}


@pytest.mark.parametrize("job", ["tests:test", "gpu:test"])
def test_every_major_is_tested(job):
    assert JOBS[job]["strategy"]["matrix"]["major"] == MAJORS


def test_without_its_tools_the_check_fails(tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "shared_codegen").mkdir()
    for path in (ROOT / "noxfile.py", ROOT / "shared_codegen/toolkits.toml", *ROOT.glob("tasks/*.py")):
        (tmp_path / path.relative_to(ROOT)).write_bytes(path.read_bytes())
    done = nox("-f", tmp_path / "noxfile.py", "-s", "actionlint", env=os.environ | {"PATH": str(tmp_path)})
    assert done.returncode == 1
    assert "not checked, for want of actionlint and shellcheck" in done.stderr
