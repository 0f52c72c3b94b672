"""One function of the Python layer: a kind for each parameter, and the code around the call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bindgen import GeneratorError
from bindgen.choices import Choices
from bindgen.expressions import Size
from bindgen.graph_buffers import GraphBuffers
from bindgen.kinds import KINDS, kind_by_rule
from bindgen.kinds.base import Kind
from bindgen.kinds.values import Output
from bindgen.model import VOID, Function, Pointer, Primitive, Variable, without_const
from bindgen.overrides import PartsOverride, construct, merged_options
from bindgen.records import Field
from bindgen.spelling import in_api, plain
from bindgen.values import Value

if TYPE_CHECKING:
    from bindgen.library import Library

_SIZE = Primitive("size_t")


def indent(lines: list[str]) -> list[str]:
    return [f"    {line}" if line else line for line in lines]


class Binding:
    def __init__(self, function: Function, library: "Library") -> None:
        self.function = function
        self.library = library
        self.values = library.values
        self.style = library.values.style
        self.name = self.style.function_name(function.name)
        overrides = [override for override in library.spec.function if override.matches(function.name)]
        self.keeps_gil = function.inline or any(override.keeps_gil for override in overrides)
        self.sets_errno = any(override.sets_errno for override in overrides)
        self.returns_status = library.is_status(function.result) and not any(
            override.returns_status for override in overrides
        )
        self.kinds = [self._classify(parameter, list(overrides)) for parameter in function.parameters]
        methods = [override.graph_buffers for override in overrides if override.graph_buffers]
        self.graph_buffers = [GraphBuffers(method, self.kinds) for method in methods]
        self.inputs = [argument for kind in self.kinds for argument in kind.inputs()]
        self.outputs = [kind for kind in self.kinds if kind.gives()]
        self.returned = self._returned_value()
        self.body = self._body()

    def _classify(self, parameter: Variable, overrides: list[PartsOverride]) -> Kind:
        where = f"{self.function.name}({parameter.name})"
        options = merged_options(overrides, parameter.name, where)
        options.pop("c_type", None)
        name = options.pop("kind", None)
        if name is not None and name not in KINDS:
            raise GeneratorError(f"{where}: there is no kind `{name}`; there are {', '.join(KINDS)}")
        cls = KINDS[name] if name else kind_by_rule(parameter.type, self.values)
        if cls is None:
            raise GeneratorError(f"{where}: no rule covers `{plain(parameter.type)}`; give it a [[function]] override")
        if not name and cls is Output and self._looks_like_an_array(parameter):
            raise GeneratorError(
                f"{where}: a size follows it, so it may be an array; give it a kind in a [[function]] override"
            )
        return construct(cls, {"call": self, "variable": parameter, **options}, where)

    def _looks_like_an_array(self, parameter: Variable) -> bool:
        """As in `float *values, size_t count`. A pointer to a size is an output, such as an allocation's pitch."""
        parameters = self.function.parameters
        following = [without_const(later.type) for later in parameters[parameters.index(parameter) + 1 :]]
        if following[:1] != [_SIZE] or not isinstance(parameter.type, Pointer) or parameter.type.target == _SIZE:
            return False
        target = self.values.find(parameter.type.target)
        return target is not None and target.kind in ("integer", "real")

    def _returned_value(self) -> Value | None:
        """What the C function returns, where that is not its status."""
        value = self.values.find(self.function.result)
        if value is None and self.function.result != VOID:
            raise GeneratorError(f"{self.function.name}: no rule covers the result `{plain(self.function.result)}`")
        return None if self.returns_status else value

    def result_type(self, outputs: list[str]) -> str:
        results = [self.values.gives(self.returned), *outputs] if self.returned else outputs
        return (
            ", ".join(results) if self.function.inline else self.style.result_type(self.library.status.public, results)
        )

    # What kinds ask of their function.

    def python_name(self, name: str) -> str:
        return self.style.parameter_name(name)

    def sibling(self, name: str) -> Kind:
        for kind in self.kinds:
            if kind.variable.name == name:
                return kind
        raise GeneratorError(f"{self.function.name}: an override refers to `{name}`, which is not a parameter")

    def is_count(self, name: str) -> bool:
        return any(name in Size(text).names for kind in self.kinds for text in kind.sizes())

    def choices(self, key_type: Value) -> Choices:
        return self.library.choices(key_type)

    def fields(self, record: Value) -> list[Field]:
        return self.library.fields(record)

    def room_wanted(self) -> str:
        return "".join(kind.room_wanted() for kind in self.kinds)

    def size_query(self, function_name: str, target: str) -> list[str]:
        """The other function takes this one's first arguments, then stores the size."""
        query = next((found for found in self.library.model.functions if found.name == function_name), None)
        if query is None or not query.parameters or not isinstance(last := query.parameters[-1].type, Pointer):
            raise GeneratorError(f"{self.function.name}: `{function_name}` is not a function that reports a size")
        arguments = [kind.argument() for kind in self.kinds[: len(query.parameters) - 1]]
        # A narrower count lands in the low bytes of the zeroed target: every platform is little-endian.
        call = self._call(query, [*arguments, f"<{in_api(last)}>&{target}"], "status")
        return call + self._leave_on_failure([None] * len(self.outputs))

    # The body of the Python function.

    def _call(self, function: Function, arguments: list[str], target: str, before: Sequence[str] = ()) -> list[str]:
        assignment = f"{target} = " if function.result != VOID else ""
        if function.inline:
            return [f"{assignment}cy.inline_{function.name}({', '.join(arguments)})"]
        slot = f"table._{function.symbol}"
        call = [f"{assignment}{slot}({', '.join(arguments)})"]
        return [
            f"if {slot} == NULL:",
            f"    require(&{slot})",
            *before,
            *(call if self.keeps_gil else ["with nogil:", *indent(call)]),
        ]

    def _leave_on_failure(self, outputs: Sequence[str | None]) -> list[str]:
        status = [f"status.{member}" for member in self.library.status_members] or ["status"]
        return self.style.leave_on_failure(self.library.status.row, outputs, status)

    @property
    def _parts(self) -> list[GraphBuffers | Kind]:
        return [*self.graph_buffers, *self.kinds]

    def _attempts(self, target: str) -> list[str]:
        """The call, repeated with more room for as long as the library asks for it."""
        attempt = [line for kind in self.kinds for line in kind.make_room()]
        before = [line for part in self._parts for line in part.before_call()]
        attempt += self._call(self.function, [kind.argument() for kind in self.kinds], target, before)
        if not (wanted := self.room_wanted()):
            return attempt
        too_small = f"cy.{self.library.spec.too_small}"
        return [
            "for attempt in range(FETCH_ATTEMPTS):",
            "    if attempt:",
            f"        room = {wanted}",
            *indent(attempt),
            f"    if (status and status != {too_small}) or {wanted} <= room:",
            "        break",
            # Some functions answer so when they are asked about an empty list.
            f"if status == {too_small} and not room:",
            f"    status = <{in_api(self.function.result)}>0",
        ]

    def _return(self) -> list[str]:
        lines, results = [], [kind.result() for kind in self.outputs]
        if self.returned:
            lines = [f"_result = {self.values.to_python(self.returned, 'returned')}"]
            lines += [line for kind in self.kinds for line in kind.adjust_returned("_result")]
            results.insert(0, "_result")
        if self.function.inline:
            return [*lines, f"return {', '.join(results) or None}"]
        return [*lines, f"return {self.style.result_code(results)}"]

    def _body(self) -> list[str]:
        target = "status" if self.returns_status else "returned"
        declarations = [line for kind in self.kinds for line in kind.declare()]
        if self.function.result != VOID:
            declarations.append(f"cdef {in_api(without_const(self.function.result), target)}")
        steps = [line for kind in sorted(self.kinds, key=lambda kind: kind.stage) for line in kind.prepare()]
        rooms = [room for kind in self.kinds if (room := kind.initial_room()) is not None]
        declarations += [f"cdef size_t room = {room}" for room in rooms]
        steps += self._attempts(target)
        if self.sets_errno:
            steps += ["if returned == -1:", f"    raise {self.library.spec.error_factory}(errno)"]
        if undoing := [line for kind in self.kinds for line in kind.on_failure()]:
            steps += ["if status:", *indent(undoing)]
        if self.returns_status:
            steps += self._leave_on_failure(
                [kind.result() if kind.explains_failure() else None for kind in self.outputs]
            )
        steps += [*(line for part in self._parts for line in part.finish()), *self._return()]
        if not any(kind.stage for kind in self.kinds):
            return declarations + steps
        lasting = any(getattr(kind, "kept_by", "") for kind in self.kinds)
        opening = ["cdef Scratch scratch", f"open_scratch(&scratch, {lasting})"]
        return [*declarations, *opening, "try:", *indent(steps), "finally:", "    close_scratch(&scratch)"]
