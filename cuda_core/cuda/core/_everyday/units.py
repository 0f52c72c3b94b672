"""The result of one compilation of a module. Each late instance of a template needs another."""

from __future__ import annotations

from cuda.core._compile.probes import read_answer
from cuda.core._compile.symbols import DEVICE, KERNEL, Symbol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda.core._compile.object_code import ObjectCode
    from cuda.core._objects.launch.kernel import Kernel, Library

# Loaded code is never unloaded, and a worker may unpickle a module for each task. With no variables, one copy serves.
_loaded_without_variables: dict[bytes | str, Library] = {}


def is_const(variable: Symbol) -> bool:
    answer = read_answer(variable.answer)
    described = answer[0].type.parts[0] if answer else None
    while described is not None and described.kind == "array":
        described = described.parts[0]
    return described is not None and "const" in described.qualifiers


class Unit:
    """
    variables: by name.
    state: the names of those that a kernel can change.
    """

    def __init__(self, code: ObjectCode, symbols: list[Symbol]) -> None:
        self.code = code
        self.symbols = symbols
        self.variables = {symbol.name: symbol for symbol in symbols if symbol.kind != KERNEL}
        changeable = [symbol for symbol in self.variables.values() if not is_const(symbol)]
        self.state = [symbol.name for symbol in changeable if symbol.kind == DEVICE]
        self.has_state = bool(self.state)
        self.holds_addresses = any(self.variables[name].holds_address for name in self.state)
        self._is_shared = not changeable

    @property
    def library(self) -> Library:
        if not self._is_shared:
            return self.code._library()
        known = _loaded_without_variables.get(self.code.code)
        return known or _loaded_without_variables.setdefault(self.code.code, self.code._library())

    def load_kernel(self, symbol: str) -> Kernel:
        return self.library.get_kernel(symbol.encode())
