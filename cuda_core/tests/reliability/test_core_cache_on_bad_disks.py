import subprocess

import pytest


def test_an_entry_that_is_cut_short_is_compiled_again(run_program):
    run_program("caching.cut_short")


def test_killed_writers_leave_only_whole_entries(run_program):
    run_program("caching.killed_writers")


@pytest.mark.parametrize("state", ["full", "read-only"])
def test_compiling_goes_on_when_the_disk_refuses(run_program, tmp_path, state):
    probe = ["env", "unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", tmp_path]
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this user may not mount a disk of its own")
    run_program("caching.on_a_small_disk", state)
