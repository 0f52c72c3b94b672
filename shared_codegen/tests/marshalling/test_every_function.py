"""Drives every function of every library through its stand-in.

The expectations come from the generator's own model, so this finds faults in the generated code and in the
conversions, but not a wrong override. The hand-written tests cover those.
"""

import inspect
import re
from contextlib import contextmanager

import pytest
import record_cases  # noqa: F401 (adds to CASES)
from cases import CASES, REPORTED_SIZE
from samples import assert_same, sample_of
from standin import MODULE_NAMES, report_size

from bindgen.kinds import KINDS


class Trial:
    """One call of one function."""

    def __init__(self, binding, library):
        self.binding, self.library = binding, library
        self.function = getattr(library.module, binding.name)
        self.cases = {}
        for position, kind in enumerate(binding.kinds):
            self.cases[kind.variable.name] = CASES[kind.name](kind, position, self.cases)
        for case in sorted(self.cases.values(), key=lambda case: case.kind.stage):
            case.start()
        self.inputs = [argument for case in self.cases.values() for argument in case.inputs()]
        self.arguments = {case.kind.argument_name: case.argument for case in self.inputs}
        self.returned = binding.returned and sample_of(binding.returned, library.library, 3)
        self.symbol = binding.function.symbol
        self.status = 0
        library.calls.clear()
        library.on_call(self.answer)

    def answer(self, call):
        if call.symbol != self.symbol:
            # The other call that a function may make is for the text of its error.
            if any(getattr(kind, "sized_by", "") for kind in self.binding.kinds):
                report_size(self.library.library, call, REPORTED_SIZE)
        elif self.status:
            call.returns(self.status)
        else:
            for case in self.cases.values():
                case.inside(call)
            if self.returned:
                call.returns(self.returned.raw)

    @property
    def was_called(self):
        return any(call.symbol == self.symbol for call in self.library.calls)

    def check(self, result):
        self.library.raise_faults()
        assert self.was_called
        count = len(self.binding.outputs) + bool(self.returned)
        if not self.library.library.style.raises:
            assert type(result) is tuple
            status, *outputs = result
            assert status is getattr(self.library.module, self.library.library.status.public)(0)
        else:
            outputs = list(result) if count > 1 else [] if result is None else [result]
        assert len(outputs) == count
        if self.returned:
            assert_same(outputs.pop(0), self.returned, self.binding.returned, self.library.library)
        for kind, output in zip(self.binding.outputs, outputs, strict=True):
            self.cases[kind.variable.name].check(output)
        for case in self.cases.values():
            case.afterwards()


@contextmanager
def blaming(binding):
    try:
        yield
    except BaseException as error:
        error.add_note(f"in {binding.function.name}")
        raise


@pytest.fixture(params=MODULE_NAMES)
def library(request, standin):
    return standin(request.param)


@pytest.fixture
def bindings(library):
    loaded = [binding for binding in library.library.bindings if not binding.function.inline]
    assert loaded
    return loaded


def test_every_kind_has_a_case():
    assert set(CASES) == set(KINDS)


def test_arguments_arrive_and_outputs_come_back(library, bindings):
    for binding in bindings:
        with blaming(binding):
            trial = Trial(binding, library)
            trial.check(trial.function(*trial.arguments.values()))


def test_arguments_go_by_the_keywords_in_the_signature(library, bindings):
    for binding in bindings:
        with blaming(binding):
            trial = Trial(binding, library)
            assert list(inspect.signature(trial.function).parameters) == list(trial.arguments)
            trial.check(trial.function(**trial.arguments))


def test_the_per_thread_switch_picks_the_per_thread_symbols(library, bindings, monkeypatch):
    monkeypatch.setenv("CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM", "1")
    library.attach()
    for binding in bindings:
        with blaming(binding):
            trial = Trial(binding, library)
            trial.symbol = binding.function.per_thread_symbol
            trial.check(trial.function(*trial.arguments.values()))


def test_a_failure_gives_only_the_outputs_that_explain_it(library, bindings):
    for binding in (binding for binding in bindings if binding.returns_status):
        with blaming(binding):
            trial = Trial(binding, library)
            trial.status = 2
            if not library.library.style.raises:
                status, *outputs = trial.function(**trial.arguments)
                assert status == 2
                assert [found is not None for found in outputs] == [kind.explains_failure() for kind in binding.outputs]
            else:
                with pytest.raises(getattr(library.module, library.library.face.error)) as raised:
                    trial.function(**trial.arguments)
                assert raised.value.status == 2
                assert set(vars(raised.value)) >= {
                    kind.argument_name for kind in binding.kinds if kind.explains_failure()
                }


@pytest.mark.parametrize(
    ("wrong", "error"), [(object(), TypeError), (2**1100, (OverflowError, TypeError))], ids=["type", "huge"]
)
def test_a_wrong_argument_is_named_and_never_reaches_the_library(library, bindings, wrong, error):
    for binding in bindings:
        with blaming(binding):
            trial = Trial(binding, library)
            for name in trial.arguments:
                with pytest.raises(error, match=f"^{re.escape(name)}: "):
                    trial.function(**trial.arguments | {name: wrong})
            assert not trial.was_called


def test_a_short_buffer_or_list_never_reaches_the_library(library, bindings):
    tried = 0
    for binding in bindings:
        with blaming(binding):
            trial = Trial(binding, library)
            for case in trial.inputs:
                if (short := case.too_small()) is not None:
                    tried += 1
                    with pytest.raises(
                        ValueError, match=rf"^{case.kind.argument_name}: holds \d+ \w+, but the call needs"
                    ):
                        trial.function(**trial.arguments | {case.kind.argument_name: short})
            assert not trial.was_called
    # Every list of this one says how long it is.
    assert tried or library.library.module == "v2.nvrtc"
