"""The candidates that a user lists, and what became of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from cuda.core._base.checks import integer
from cuda.core._everyday.instances import spell
from cuda.core._tools.timing import Timing


@dataclass(frozen=True, eq=False, repr=False)
class TuningConfig:
    """One candidate for `autotune`. A wrong field is a `TypeError` or a `ValueError`.

    block: the threads in a block, as one to three integers. None leaves that to the call.
    template: the kernel's last template arguments. Each is a dtype, an integer, a bool or C++ text.
    macros: values by name, to compile the source with. Each is such an argument, or a float.
    """

    block: Any = None
    template: Sequence[Any] = ()
    macros: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.template, tuple | list):
            raise TypeError(f"template must be a list of arguments: pass [{self.template!r:.100}]")
        if not isinstance(self.macros, Mapping):
            raise TypeError(f"macros must be a dict, not {type(self.macros).__name__}")
        vars(self).update(block=_checked_block(self.block), template=tuple(self.template), macros=dict(self.macros))
        self._identity()

    def _spelled_macros(self) -> dict[str, str]:
        for name in self.macros:
            if not isinstance(name, str) or not (name.isascii() and name.isidentifier()):
                raise ValueError(f"macros has the name {name!r}, which is not a C++ identifier")
        return {name: _macro_text(self.macros[name], f"macros[{name!r}]") for name in sorted(self.macros)}

    def _identity(self) -> tuple[Any, ...]:
        """Plain values, which are the same in every process."""
        template = tuple(_one_line(value, f"template[{index}]") for index, value in enumerate(self.template))
        return self.block, template, tuple(self._spelled_macros().items())

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, TuningConfig) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"TuningConfig({', '.join(f'{name}={value!r}' for name, value in vars(self).items() if value)})"


@dataclass(frozen=True)
class TuningResult:
    """What `TunedKernel.tune` chose. Printing it gives a table.

    config: the winner.
    timings: of each candidate that ran, the fastest first.
    skipped: why each of the others did not.
    from_cache: whether an earlier tuning had left the winner in the cache. The two tables are then empty.
    """

    config: TuningConfig
    timings: dict[TuningConfig, Timing]
    skipped: dict[TuningConfig, str]
    from_cache: bool

    def __str__(self) -> str:
        if self.from_cache:
            return f"{self.config}, from the cache"
        rows = {config: str(timing) for config, timing in self.timings.items()}
        rows |= {config: f"skipped: {reason}" for config, reason in self.skipped.items()}
        width = max(len(repr(config)) for config in rows)
        return "\n".join(f"{config!r:{width}}  {text}" for config, text in rows.items())


def _checked_block(block: object) -> int | tuple[int, ...] | None:
    if not isinstance(block, tuple | list):
        return None if block is None else integer(block, "block", 1, 2**32 - 1)
    if not 1 <= len(block) <= 3:
        raise ValueError(f"block takes one to three integers, not {block!r}")
    return tuple(integer(extent, "block", 1, 2**32 - 1) for extent in block)


def _one_line(value: object, name: str) -> str:
    text = spell(value, name)
    if not text.isprintable():
        raise ValueError(f"{name} must be one line of C++, not {text!r}")
    return text


def _macro_text(value: object, name: str) -> str:
    if isinstance(value, Integral) or not isinstance(value, Real):
        return _one_line(value, name)
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return repr(float(value))
