import sysconfig

import pytest

KINDS = "stream buffer cached caching pinned virtual pool event kernel texture context program linker graph builder"


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python is not free-threaded")
def test_no_module_of_the_three_packages_turns_the_gil_on(run_program):
    run_program("racing.every_module")


@pytest.mark.parametrize("seed", range(3))
def test_threads_race_to_import(run_program, seed):
    run_program("racing.first_imports", seed)


def test_threads_race_to_the_first_calls(run):
    run("racing.first_calls")


def test_threads_race_to_fill_a_cache(run_program):
    run_program("racing.first_compiles")


def test_a_link_can_pass_between_threads(run_program):
    run_program("racing.linking_across_threads")


@pytest.mark.parametrize("kind", KINDS.split())
def test_closing_what_other_threads_use(run, kind):
    run("racing.closing", kind)


@pytest.mark.parametrize("part", range(4))
def test_a_callback_runs_while_threads_block(run, part):
    run("racing.callbacks_while_blocked", part, 4)


def test_a_callback_can_collect_garbage(run):
    run("racing.collecting_in_a_callback")


@pytest.mark.parametrize("is_green", [False, True])
def test_everything_can_be_dropped_under_no_context_or_another(run, is_green):
    run("racing.dropping_elsewhere", is_green)
