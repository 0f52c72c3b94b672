"""`autotune`, and where a winner comes from: memory, the cache on disk, or a search."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from threading import RLock
from typing import Any

from cuda.core._base.captures import RelaxedCapture
from cuda.core._base.checks import instance
from cuda.core._base.ownership import ContextScope
from cuda.core._base.process import generation
from cuda.core._compile.caches import ProgramCacheResource
from cuda.core._everyday.instances import instance_name
from cuda.core._everyday.module import Module
from cuda.core._objects.launch.kernel import Kernel
from cuda.core._objects.stream import Stream
from cuda.core._tools.streams import is_captured, place_of_call, streams_of
from cuda.core._tools.timing import non_negative
from cuda.core._tools.tuning.candidates import Candidates
from cuda.core._tools.tuning.configs import TuningConfig, TuningResult
from cuda.core._tools.tuning.progress import Progress
from cuda.core._tools.tuning.tuned_kernel import TunedKernel, sizes_for, tuned_kernel
from cuda.core._tools.tuning.winners import Winners, key_text

Chosen = tuple[TuningResult, Kernel]

# Searches on one device take turns, or each would slow the other's trials. A forked child gets new locks.
_searching: dict[tuple[int, int], RLock] = {}


@dataclass(frozen=True)
class Settings:
    module: Module
    name: tuple[Any, ...]  # With the template arguments so far.
    configs: tuple[TuningConfig, ...]
    reference: Callable[..., object] | None
    rtol: float | None
    atol: float | None
    cold_l2: bool
    cache: ProgramCacheResource | bool | None


def autotune(
    module: Module,
    name: str | tuple[Any, ...],
    configs: Iterable[TuningConfig | dict[str, Any]],
    *,
    reference: Callable[..., object] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    cold_l2: bool = True,
    cache: ProgramCacheResource | bool | None = True,
) -> TunedKernel:
    """Return a kernel that runs the fastest of `configs`, chosen once for each `key=` of its calls and each device.

    module: has the kernel, and the source to compile candidates from.
    name: as in `module[name]`, less the template arguments that the configs add.
    configs: the candidates, each a `TuningConfig` or a dict of its fields.
    reference: takes the kernel's arguments, and returns what the written array should then hold, or a tuple for
        several. A candidate whose result differs is skipped.
    rtol: the relative difference that is allowed. The default depends on the dtype.
    atol: the absolute difference that is allowed besides. The default shrinks for a reference of small values.
    cold_l2: whether to evict the L2 cache before each trial.
    cache: where to keep winners: True for the module's cache, another cache, or False for none.

    Nothing is compiled or run yet. Raises `TypeError` or `ValueError` for a wrong argument.
    """
    instance(module, Module, "module")
    instance_name(name)
    if reference is not None and not callable(reference):
        raise TypeError(f"reference must be callable or None, not {type(reference).__name__}")
    if reference is None and (rtol is not None or atol is not None):
        raise ValueError("rtol and atol need a reference to compare with")
    if not isinstance(cache, bool | None) and not hasattr(cache, "get"):
        raise TypeError(f"cache must be a ProgramCacheResource or a bool, not {type(cache).__name__}")
    settings = Settings(
        module,
        name if isinstance(name, tuple) else (name,),
        _read_configs(configs),
        reference,
        None if rtol is None else non_negative(rtol, "rtol"),
        None if atol is None else non_negative(atol, "atol"),
        bool(cold_l2),
        module._cache if cache is True else cache,
    )
    return tuned_kernel(Tuner(settings))


def _read_configs(given: Any) -> tuple[TuningConfig, ...]:
    if isinstance(given, Mapping | str) or not isinstance(given, Iterable):
        raise TypeError(f"configs must be a list of TuningConfigs, not {type(given).__name__}")
    configs = []
    for index, each in enumerate(given):
        if not isinstance(each, TuningConfig | dict):
            raise TypeError(f"configs[{index}] must be a TuningConfig or a dict, not {type(each).__name__}")
        try:
            # A copy, which later changes to the macros do not reach.
            configs.append(TuningConfig(**each) if isinstance(each, dict) else replace(each))
        except (TypeError, ValueError) as error:
            error.args = (f"configs[{index}]: {error}",)
            raise
    if not configs:
        raise ValueError("configs is empty")
    return tuple(dict.fromkeys(configs))


class Tuner:
    """The slow side of one `TunedKernel`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._name = instance_name(settings.name)
        self._candidates = Candidates(settings.module, settings.name, settings.configs)
        self._chosen: dict[tuple[int, str], Chosen] = {}  # By device and key.
        self._instances: dict[str, Tuner] = {}

    def __str__(self) -> str:
        return f"{self._name}, with {len(self._settings.configs)} configs"

    def instance(self, template: tuple[object, ...]) -> "Tuner":
        tuner = Tuner(replace(self._settings, name=self._settings.name + template))
        return self._instances.setdefault(tuner._name, tuner)

    def choose(
        self, arguments: tuple[object, ...], key: object, sizes: tuple[object, ...], stream: object, writes: Any
    ) -> Chosen | None:
        """None if there is no winner yet, and the call has no threads to time."""
        settings, text = self._settings, key_text(key)
        if writes is not None and not isinstance(writes, tuple | list):
            raise TypeError(f"writes must be a list of arrays, not {type(writes).__name__}")
        queue, context = place_of_call(arguments, stream)
        entry = context.device_id, text
        if entry in self._chosen:
            return self._chosen[entry]
        lock = _searching.setdefault((generation(), context.device_id), RLock())
        with lock, ContextScope(context), RelaxedCapture():
            if entry in self._chosen:
                return self._chosen[entry]
            terms = self._name, text, settings.cold_l2, settings.reference is not None, settings.rtol, settings.atol
            winners = Winners(settings.cache, settings.module, settings.configs, queue.device, terms)
            chosen = self._stored(winners)
            if chosen is None:
                self._refuse_capture(queue, [*arguments, *(writes or ())], text)
                chosen = self._search(queue, arguments, sizes, writes)
                if chosen is None:
                    return None
                winners.write(chosen[0].config)
            return self._chosen.setdefault(entry, chosen)

    def _stored(self, winners: Winners) -> Chosen | None:
        config = winners.read()
        if config is None:
            return None
        with Progress(self._name) as progress:
            kernel = self._candidates.compile([config], progress)[config]
        return (TuningResult(config, {}, {}, True), kernel) if isinstance(kernel, Kernel) else None

    def _refuse_capture(self, queue: Stream, values: list[object], key: str) -> None:
        """Following an array's stream would draw the trials into its capture."""
        if is_captured(queue) or any(is_captured(stream) for stream in streams_of(values)):
            raise RuntimeError(
                f"{self._name} has not been tuned for key={key}, and cannot be during a capture: "
                "call it, or its tune(), with that key first"
            )

    def _search(
        self, queue: Stream, arguments: tuple[object, ...], sizes: tuple[object, ...], writes: Any
    ) -> Chosen | None:
        # These import NumPy, which a process that finds its winner on disk can do without.
        from cuda.core._tools.tuning.reference import Reference
        from cuda.core._tools.tuning.search import Search

        settings = self._settings
        keywords = {config: sizes_for(config, *sizes) for config in settings.configs}
        reference = Reference(settings.reference, settings.rtol, settings.atol) if settings.reference else None
        with Progress(self._name) as progress:
            search = Search(queue, arguments, keywords, progress)
            return search.run(self._candidates, writes, reference, settings.cold_l2)
