"""The code with which a function tells `_graph_buffers.py` what it did to a graph."""

from dataclasses import dataclass

from bindgen import GeneratorError
from bindgen.kinds.base import Kind
from bindgen.kinds.buffers import Buffer
from bindgen.kinds.values import ByValue, Output, StructPointer

_FAMILIES = {"CUgraph_st": "graph", "CUgraphNode_st": "node", "CUgraphExec_st": "executable"}
# The handles that each method takes.
_HANDLES = {
    "add_node": ["node graph", "node graph graph"],
    "set_node": ["node"],
    "set_executable_node": ["executable node", "executable node graph"],
    "fill_executable": ["executable graph"],
    "clone": ["graph graph"],
    "destroy_graph": ["graph"],
    "destroy_node": ["node"],
    "destroy_executable": ["executable"],
}


def _family(kind: Kind) -> str:
    if not isinstance(kind, ByValue | Output):
        return ""
    value = kind.value if isinstance(kind, Output) else kind.value_of(kind.variable.type)
    return _FAMILIES.get(kind.call.values.family(value), "") if value.kind == "handle" else ""


@dataclass
class GraphBuffers:
    method: str
    kinds: list[Kind]

    def _call(self, *more: str) -> str:
        handles = [kind for kind in self.kinds if _family(kind)]
        if " ".join(map(_family, handles)) not in _HANDLES.get(self.method, ()):
            raise GeneratorError(f"{self.kinds[0].call.function.name}: its handles do not suit `{self.method}`")
        arguments = [
            f'"cuda.bindings.{self.kinds[0].call.values.spec.name}"',
            *(f"<size_t>{kind.local}" for kind in handles),
            *more,
        ]
        return f"_keeper.{self.method}({', '.join(arguments)})"

    @property
    def _gives(self) -> bool:
        return self.method.startswith(("add_", "set_"))

    def before_call(self) -> list[str]:
        noted = "None"
        for kind in self.kinds if self._gives else ():
            if isinstance(kind, Buffer):
                noted = f"note_buffer({noted}, {kind.argument_name}, {kind.label})"
            elif isinstance(kind, StructPointer):
                noted = f"note_buffers_in({noted}, {kind.argument_name})"
        if self._gives:
            return [f"_noted = {noted}", "_keeper = graph_buffers(_noted)"]
        lines = ["_keeper = graph_buffers(None)"]
        if self.method.startswith("destroy_"):
            lines.append(f"_release = None if _keeper is None else {self._call()}")
        return lines

    def finish(self) -> list[str]:
        if self.method.startswith("destroy_"):
            return ["if _release is not None:", "    _release()"]
        struct = next((kind.argument_name for kind in self.kinds if isinstance(kind, StructPointer)), None)
        call = self._call("given=_noted", f"parameters={struct}") if self._gives else self._call()
        return ["if _keeper is not None:", f"    {call}"]
