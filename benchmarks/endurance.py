"""Whether memory stays flat over millions of calls. These programs run on our packages alone."""

from dataclasses import dataclass

from contenders import RESIDENT_BYTES, Python
from rows import CORE_SETUP, IDLE_CALLS, IDLE_SETUP

# One byte leaked in each of a million cycles would exceed this.
FLAT_BYTES = 500_000

_PROGRAM = f"""
import os, timeit
{{setup}}
def held():
    settle()
    return {RESIDENT_BYTES}, {{device_bytes}}
timer = timeit.Timer({{statement!r}}, "import gc; gc.enable()", globals=globals())
timer.timeit({{loops}} // 100)
held()  # It imports a module of its own.
before = held()
timer.timeit({{loops}})
print(*(after - start for after, start in zip(held(), before)))
"""


@dataclass(frozen=True)
class Growth:
    name: str
    host_bytes: int
    device_bytes: int
    holds: bool


def _measure(ours: Python, name: str, setup: str, statements: list[str], count: int, device_bytes: str) -> Growth:
    program = _PROGRAM.format(
        setup=setup, statement="; ".join(statements), loops=count // len(statements), device_bytes=device_bytes
    )
    host, device = map(int, ours.run(program).split())
    return Growth(name, host, device, max(host, device) < FLAT_BYTES)


def over_calls(ours: Python) -> list[Growth]:
    setup = f"{IDLE_SETUP}\nsettle = lambda: None"
    return [_measure(ours, "10 million calls, of every kind above", setup, list(IDLE_CALLS.values()), 10**7, "0")]


def over_allocations(ours: Python) -> list[Growth]:
    return [
        _measure(
            ours,
            f"1 million allocations and frees, {label}",
            CORE_SETUP,
            [f"{resource}.allocate({size}, stream=stream)" for size in (8, 4096, 100_000, 3_000_000)],
            10**6,
            "pool.attributes.reserved_mem_current",
        )
        for resource, label in (("pool", "the driver's pool"), ("fastest", "the caching resource"))
    ]
