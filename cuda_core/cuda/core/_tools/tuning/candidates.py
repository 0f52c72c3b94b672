"""Turns configs into kernels, compiling several at a time."""

from collections.abc import Generator, Sequence
from contextlib import closing
from queue import Empty, SimpleQueue
from typing import Any

from cuda.core._base.errors import NVRTCError
from cuda.core._compile import workers
from cuda.core._everyday.instances import instance_name
from cuda.core._everyday.module import Module
from cuda.core._objects.launch.kernel import Kernel
from cuda.core._tools.tuning.configs import TuningConfig
from cuda.core._tools.tuning.progress import Progress

# A kernel's name and its macros. Configs that differ only in their blocks share one.
Form = tuple[str, tuple[tuple[str, str], ...]]

_MOST_COMPILES = 16  # At once. Each can take hundreds of megabytes.
_PROGRESS_SECONDS = 0.25


class Candidates:
    """The kernels for one name's configs. Each is compiled once, for every key and device.

    They are compiled apart from the module, and get its constants. Variables that kernels change cannot be shared
    between compilations, so a kernel whose code has any is the module's own, and takes no macros.
    """

    def __init__(self, module: Module, name: tuple[Any, ...], configs: Sequence[TuningConfig]) -> None:
        self.module = module
        self._forms: dict[TuningConfig, Form] = {
            config: (instance_name((*name, *config.template)), tuple(config._spelled_macros().items()))
            for config in configs
        }
        self._known: dict[Form, Kernel | Exception] = {}
        if module._source is None and any(config.macros or config.template for config in configs):
            raise ValueError("configs have macros or template arguments, which need a module of CUDA C++")
        if any(config.macros for config in configs):
            _refuse_state(module)

    def compile(self, configs: Sequence[TuningConfig], progress: Progress) -> dict[TuningConfig, Kernel | Exception]:
        """Each one's kernel, or why it has none."""
        forms = [form for form in dict.fromkeys(self._forms[each] for each in configs) if form not in self._known]
        apart = [form for form in forms if form[1] or not self._is_own(form[0])]
        with closing(_compile_apart(self.module, apart, progress)) as variants:
            for form, variant in variants:
                self._known[form] = variant if isinstance(variant, NVRTCError) else self._kernel_in(variant, form)
        for done, form in enumerate(forms):
            if form not in apart:
                progress.show("compiled", done, len(forms))
                try:
                    self._known[form] = self.module[form[0]]
                except NVRTCError as error:
                    self._known[form] = error.with_traceback(None)
        return {config: self._known[self._forms[config]] for config in configs}

    def _is_own(self, name: str) -> bool:
        return "<" not in name or name in self.module or self.module._units[-1].has_state

    def _kernel_in(self, variant: Module, form: Form) -> Kernel | Exception:
        name, macros = form
        if variant._units[-1].has_state and not macros:
            return self.module[name]
        kernel = variant[name]
        try:
            _refuse_state(variant)
            self.module._share_constants(variant)
        except ValueError as error:
            return error.with_traceback(None)
        return kernel


def _refuse_state(module: Module) -> None:
    if state := module._units[-1].state:
        raise ValueError(
            f"configs cannot have macros, as each would get its own copy of {', '.join(state)}: "
            "use template arguments, or pass that memory to the kernel"
        )


def _compile_apart(
    module: Module, forms: list[Form], progress: Progress
) -> Generator[tuple[Form, Module | NVRTCError], None, None]:
    """In the order that they finish. Closing it drops those that have not begun, and waits for the rest."""
    waiting = forms[::-1]
    finished: SimpleQueue[tuple[Form, Module | BaseException]] = SimpleQueue()

    def work() -> None:
        while True:
            try:
                name, macros = form = waiting.pop()
            except IndexError:
                return
            try:
                finished.put((form, module._variant(name, dict(macros))))
            except BaseException as error:
                finished.put((form, error))
                if not isinstance(error, NVRTCError):
                    waiting.clear()

    token = object()
    calls: dict[workers.Worker, workers.Call] = {}
    try:
        while len(calls) < min(len(forms), _MOST_COMPILES) and (worker := workers.least_used()) not in calls:
            calls[worker] = worker.start(work)
            worker.users.add(token)
        done = 0
        while done < len(forms):
            progress.show("compiled", done, len(forms))
            try:
                form, outcome = finished.get(timeout=_PROGRESS_SECONDS)
            except Empty:
                continue
            if not isinstance(outcome, Module | NVRTCError):
                raise outcome
            done += 1
            yield form, outcome
    finally:
        waiting.clear()
        for worker in calls:
            worker.users.discard(token)
        for call in calls.values():
            call.result()
