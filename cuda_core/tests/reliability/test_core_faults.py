import os

import pytest
import simulator

alone = pytest.mark.skipif(
    "PYTEST_XDIST_WORKER" in os.environ and not simulator.is_active(), reason="other tests are using the GPU's memory"
)


def test_a_refused_allocation_spoils_nothing(run):
    run("faults.asking_too_much")


@alone
def test_work_goes_on_when_the_device_is_full(run):
    run("faults.filling_the_device")


@pytest.mark.gpu
def test_sizes_and_strides_keep_all_their_bits(run_program):
    run_program("faults.beyond_32_bits")


@pytest.mark.parametrize("cleanup", ["close", "drop", "exit"])
def test_a_lost_context_is_explained_and_cleanup_is_quiet(run, cleanup):
    run("faults.losing_the_context", cleanup)


@pytest.mark.parametrize("group", ["successes", "failures"])
def test_nothing_leaks(run, group):
    run("leaking.repeating", group)


@alone
def test_no_device_memory_leaks(run):
    run("leaking.device_memory")


def test_nothing_leaks_whichever_call_of_the_driver_fails(on_simulator):
    assert int(on_simulator("leaking.failing_each_call")) > 100


@pytest.mark.parametrize("part", range(4))
def test_no_argument_crashes(run, part):
    print(run("hostile.wrong_arguments", part, 4), "calls")


def test_blank_closed_and_twice_initialized_objects_do_not_crash(run):
    print(run("hostile.unfinished_objects"), "calls")
