"""A callback that is called with the GIL held, and the data that goes with it."""

from dataclasses import dataclass

from bindgen import GeneratorError
from bindgen.kinds.values import ByValue
from bindgen.model import VOID, Pointer, Signature
from bindgen.spelling import in_api


@dataclass
class Callback(ByValue):
    """The library gets a relay of ours in its place, and in place of `data` a record of both."""

    name = "callback"
    data: str = ""
    runs_once: bool = False

    @property
    def signature(self) -> Signature:
        resolved = self.call.values.model.resolve(self.variable.type)
        target = resolved.target if isinstance(resolved, Pointer) else None
        if not isinstance(target, Signature) or target.result != VOID or target.parameters.count(Pointer(VOID)) != 1:
            raise GeneratorError(f"{self.where}: the kind `callback` needs a `void` function that has one `void *`")
        return target

    @property
    def _relay(self) -> str:
        return f"relay_{self.call.function.name}"

    def note(self) -> str:
        return "It is called with the GIL held."

    def definitions(self) -> list[str]:
        types = self.signature.parameters
        names = ["data" if ctype == Pointer(VOID) else f"argument{index}" for index, ctype in enumerate(types)]
        arguments = ", ".join("callback.data" if name == "data" else name for name in names)
        return [
            f"cdef void {self._relay}({', '.join(map(in_api, types, names))}) noexcept nogil:",
            "    cdef Callback callback",
            "    if enter_callback(&callback, data):",
            f"        (<{in_api(Pointer(self.signature))}>callback.function)({arguments})",
            "        leave_callback(&callback)",
        ]

    def declare(self) -> list[str]:
        return [*super().declare(), "cdef Callback* relayed"]

    def before_call(self) -> list[str]:
        data = self.call.sibling(self.data).local
        return [
            f"relayed = new_callback(<void*>{self.local}, {data}, {self.runs_once})",
            "if relayed != NULL:",
            f"    {self.local}, {data} = {self.cast}{self._relay}, relayed",
        ]

    def on_failure(self) -> list[str]:
        return ["cancel_callback(relayed)"]
