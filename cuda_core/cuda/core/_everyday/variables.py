"""A module's variables on the device. NumPy is imported only when one is read or written."""

from __future__ import annotations

from cuda.core._everyday.units import Unit, is_const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _thread import RLock
    from collections.abc import Iterable, Iterator
    from typing import Any

    from numpy.typing import NDArray

    from cuda.core._compile.symbols import Symbol


class Globals:
    """A module's variables, by name. Reading one gives a read-only NumPy copy, and assigning writes it.

    Both first wait for the whole device. Raises `KeyError` for an unknown name, `TypeError` for writing a `const`, and
    `ValueError` or `TypeError` for a value that does not fit.
    """

    def __init__(self, units: list[Unit], lock: RLock) -> None:
        self._units = units
        self._lock = lock
        self._written: dict[int, set[str]] = {}  # By device.
        self._variants: list[Unit] = []  # Code outside the module that gets its constants too.

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({name for unit in self._units for name in unit.variables if not name.startswith("_Z")}))

    def __contains__(self, name: object) -> bool:
        return any(name in unit.variables for unit in self._units)

    def keys(self) -> list[str]:
        """Return the names of the variables, sorted."""
        return list(self)

    def __repr__(self) -> str:
        return f"<globals: {', '.join(self)}>"

    def __getitem__(self, name: str) -> Any:
        from cuda.core._everyday.transfers import Transfers

        with self._lock:
            unit = self._holders(name)[-1]
            with Transfers(-1, waits=True) as transfers:
                data = transfers.read(unit.library, unit.variables[name].symbol)
        dtype, shape = _array_form(unit.variables[name], data.size)
        data.flags.writeable = False
        return data.view(dtype).reshape(shape)[()]

    def __setitem__(self, name: str, value: Any) -> None:
        from cuda.core._everyday.transfers import Transfers

        with self._lock:
            holders = self._holders(name)
            variable = holders[-1].variables[name]
            if is_const(variable):
                raise TypeError(f"{name} is const, so its value is compiled into the kernels")
            with Transfers(-1, waits=True) as transfers:
                data = _as_bytes(value, variable, transfers.find(holders[-1].library, variable.symbol).size)
                for unit in [*holders, *(each for each in self._variants if _has_twin(each, variable))]:
                    transfers.write(unit.library, unit.variables[name].symbol, data)
            self._written.setdefault(transfers.device_id, set()).add(name)

    def _holders(self, name: str) -> list[Unit]:
        if name not in self:
            raise KeyError(f"the module has no variable {name}. It has {', '.join(self) or 'none'}")
        return [unit for unit in self._units if name in unit.variables]

    def _carry_over(self, new: Unit, launched_on: Iterable[int]) -> None:
        """Give new code the values that were written, and those that kernels on these devices may have changed."""
        for name, variable in new.variables.items():
            if name in self and self._holders(name)[-1].variables[name].answer != variable.answer:
                raise RuntimeError(f"the type of {name} has changed in a header: call compile_module again")
        self._copy_values(new, launched_on)

    def _share_with(self, variant: Unit) -> None:
        """Give code that has no state the constants, from now on."""
        for name in variant.variables:
            if name in self:
                ours = self._holders(name)[-1].variables[name]
                if not is_const(ours) and not _has_twin(variant, ours):
                    raise ValueError(f"the macros change the type of {name}, so it cannot have the module's value")
        self._copy_values(variant, ())
        self._variants.append(variant)

    def _copy_values(self, new: Unit, launched_on: Iterable[int]) -> None:
        wanted = {device: set(names) for device, names in self._written.items()}
        for device in launched_on:
            wanted.setdefault(device, set()).update(self._units[-1].state)
        for device, names in wanted.items():
            from cuda.core._everyday.transfers import Transfers

            with Transfers(device, waits=device in launched_on) as transfers:
                for name in names & new.variables.keys():
                    old = self._holders(name)[-1]
                    data = transfers.read(old.library, old.variables[name].symbol)
                    transfers.write(new.library, new.variables[name].symbol, data)


def _has_twin(unit: Unit, variable: Symbol) -> bool:
    return variable.name in unit.variables and unit.variables[variable.name].answer == variable.answer


def _array_form(variable: Symbol, size: int) -> tuple[Any, tuple[int, ...]]:
    """A struct is so many bytes, and a vector is a last axis."""
    import numpy

    from cuda.core._compile.probes import read_answer
    from cuda.core._objects.exchange.dtypes import from_dlpack
    from cuda.core._objects.launch import signature

    answer = read_answer(variable.answer)
    element = signature.Parameter(answer[0]).element if answer else None
    # CUDA 12's compiler can give a struct with `[[no_unique_address]]` more bytes than its `sizeof`.
    if element is None or element.size * numpy.prod(element.shape, dtype=int) != size:
        return numpy.dtype((numpy.void, size)), ()
    if element.code == signature.OPAQUE or element.bits > 64:
        return numpy.dtype((numpy.void, element.size)), element.shape
    if element.is_complex and element.code == signature.FLOAT and element.bits > 16:
        return from_dlpack(signature.COMPLEX, 2 * element.bits, 1), element.shape
    code = signature.INT if element.code == signature.CHAR else element.code
    return from_dlpack(code, element.bits, 1), element.shape + ((element.lanes,) if element.lanes > 1 else ())


def _as_bytes(value: Any, variable: Symbol, size: int) -> NDArray[Any]:
    import numpy

    from cuda.core._everyday.host_values import converted

    dtype, shape = _array_form(variable, size)
    if dtype.type is not numpy.void:
        return (
            numpy.ascontiguousarray(converted(value, dtype, shape, f"the value for {variable.name}"))
            .reshape(-1)
            .view("u1")
        )
    try:
        data = memoryview(value).tobytes()
    except TypeError:
        raise TypeError(f"{variable.name} is a struct, so it takes a NumPy record, a ctypes struct or bytes") from None
    if len(data) != size:
        raise ValueError(f"the value for {variable.name} has {len(data)} bytes, where {size} are needed")
    return numpy.frombuffer(data, "u1")
