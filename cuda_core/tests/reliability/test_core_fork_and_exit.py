import pytest


@pytest.mark.parametrize(
    "way",
    [
        "in a global",
        "in a cycle",
        "during a capture",
        "with pending callbacks",
        "with daemon threads",
        "while compiling",
        "with a callback that never returns",
        "closing them at exit",
    ],
)
def test_exit_with_an_object_of_every_class(run, way):
    assert run("leaving.with_live_objects", way) == "done"


def test_a_forked_child_leaves_its_parent_alone_and_is_told_why_it_has_no_cuda(run):
    assert '"spawn"' in run("leaving.forking")


def test_a_child_forked_before_cuda_starts_can_use_it(run):
    run("leaving.forking_before_cuda_starts")


def test_a_forked_child_gets_a_whole_cache(run_program):
    run_program("leaving.forking_while_a_cache_is_in_use")
