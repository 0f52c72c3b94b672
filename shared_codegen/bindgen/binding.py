"""One function of the Python layer: a kind for each parameter, and the code around the call."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bindgen import GeneratorError
from bindgen.choices import Choices
from bindgen.expressions import Size
from bindgen.graph_buffers import GraphBuffers
from bindgen.kinds import KINDS, kind_by_rule, kind_in_face
from bindgen.kinds.base import Kind
from bindgen.kinds.records import Request
from bindgen.kinds.values import ByValue, Output
from bindgen.members import Member
from bindgen.model import VOID, Function, Pointer, Variable, without_const
from bindgen.overrides import FunctionOverride, construct, merged_options
from bindgen.spelling import in_api, plain
from bindgen.values import Value

if TYPE_CHECKING:
    from bindgen.library import Library


def indent(lines: list[str]) -> list[str]:
    return [f"    {line}" if line else line for line in lines]


class Binding:
    def __init__(self, function: Function, library: "Library", name: str, overrides: list[FunctionOverride]) -> None:
        self.function = function
        self.library = library
        self.values = library.values
        self.style = library.values.style
        self.name = name
        self.is_variant = any(override.variant for override in overrides)
        self.keeps_gil = function.inline or any(override.keeps_gil for override in overrides)
        self.sets_errno = any(override.sets_errno for override in overrides)
        self.returns_status = library.is_status(function.result) and not any(
            override.returns_status for override in overrides
        )
        self.kinds = self._classify_all(overrides)
        methods = [override.graph_buffers for override in overrides if override.graph_buffers]
        self.graph_buffers = [GraphBuffers(method, self.kinds) for method in methods]
        self.inputs = [argument for kind in self.kinds for argument in kind.inputs()]
        self.outputs = [kind for kind in self.kinds if kind.gives()]
        self.returned = self._returned_value()
        self.body = self._body()

    def _classify_all(self, overrides: list[FunctionOverride]) -> list[Kind]:
        kinds, faults = [], []
        for parameter in self.function.parameters:
            try:
                kinds.append(self._classify(parameter, overrides))
            except GeneratorError as error:
                faults.append(str(error))
        if faults:
            raise GeneratorError("\n".join(faults))
        return kinds

    def _classify(self, parameter: Variable, overrides: list[FunctionOverride]) -> Kind:
        where = f"{self.function.name}({parameter.name})"
        options = merged_options(overrides, parameter.name, where)
        options.pop("c_type", None)
        name = options.pop("kind", None)
        if name is not None and name not in KINDS:
            raise GeneratorError(f"{where}: there is no kind `{name}`; there are {', '.join(KINDS)}")
        cls = KINDS[name] if name else kind_by_rule(parameter.type, self.values)
        if cls is None:
            raise GeneratorError(f"{where}: no rule covers `{plain(parameter.type)}`; give it a [[function]] override")
        if not name and cls in (Output, Request):
            self._require_review(parameter, where)
        return construct(kind_in_face(cls, self.style), {"call": self, "variable": parameter, **options}, where)

    def _require_review(self, parameter: Variable, where: str) -> None:
        """C writes one output, an array and an input that lacks its `const` alike."""
        if self.library.spec.review.settles(self.function.name, parameter.name):
            return
        direction = (
            f"the header says [{parameter.direction}]" if parameter.direction else "the header gives no direction"
        )
        raise GeneratorError(
            f"{where}: `{plain(parameter.type)}` may be one output, an array or an input, and {direction}; "
            f"give it a kind in a [[function]] override, or if it is one output, "
            f'add "{parameter.name}" to `{self.function.name} = [...]` in reviewed/{self.library.name}.toml'
        )

    def _returned_value(self) -> Value | None:
        """What the C function returns, where that is not its status."""
        value = self.values.find(self.function.result)
        if value is None and self.function.result != VOID:
            raise GeneratorError(f"{self.function.name}: no rule covers the result `{plain(self.function.result)}`")
        return None if self.returns_status else value

    def result_type(self, outputs: list[str]) -> str:
        results = [self.values.gives(self.returned), *outputs] if self.returned else outputs
        return (
            ", ".join(results)
            if self.function.inline
            else self.style.failures.result_type(self.library.status.public, results)
        )

    # What kinds ask of their function.

    def python_name(self, name: str) -> str:
        return self.style.names.parameter(name)

    def sibling(self, name: str) -> Kind:
        for kind in self.kinds:
            if kind.variable.name == name:
                return kind
        raise GeneratorError(f"{self.function.name}: an override refers to `{name}`, which is not a parameter")

    def is_count(self, name: str) -> bool:
        return any(name in Size(text).names for kind in self.kinds for text in kind.sizes())

    def choices(self, key_type: Value) -> Choices:
        return self.library.choices(key_type)

    def members(self, struct: Value) -> list[Member]:
        return self.library.members.get(struct.name, [])

    def room_wanted(self) -> str:
        return "".join(kind.room_wanted() for kind in self.kinds)

    def size_query(self, function_name: str, target: str) -> list[str]:
        """The other function takes some of this one's arguments, which their types pick out, and stores the size."""
        query = next((found for found in self.library.model.functions if found.name == function_name), None)
        given = {kind.variable.type: kind.argument() for kind in reversed(self.kinds) if isinstance(kind, ByValue)}
        missing = [part.type for part in query.parameters if part.type not in given] if query else []
        if query is None or len(missing) != 1 or not isinstance(missing[0], Pointer):
            raise GeneratorError(f"{self.function.name}: `{function_name}` is not a function that reports a size")
        # A narrower count lands in the low bytes of the zeroed target: every platform is little-endian.
        arguments = [given.get(part.type, f"<{in_api(part.type)}>&{target}") for part in query.parameters]
        return self._call(query, arguments, "status") + self._leave_on_failure({})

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

    def _leave_on_failure(self, explaining: dict[str, str]) -> list[str]:
        outputs = [kind.argument_name for kind in self.outputs]
        return self.style.failures.leave(self.library.failure, outputs, explaining)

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
        loop = [
            "for attempt in range(FETCH_ATTEMPTS):",
            "    if attempt:",
            f"        room = {wanted}",
            *indent(attempt),
        ]
        if not self.library.spec.too_small:
            return [*loop, f"    if status or {wanted} <= room:", "        break"]
        too_small = f"cy.{self.library.spec.too_small}"
        return [
            *loop,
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
        return [*lines, f"return {self.style.failures.result_code(results)}"]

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
            steps += ["if returned == -1:", f"    raise {self.library.face.error_factory}(errno)"]
        if undoing := [line for kind in self.kinds for line in kind.on_failure()]:
            steps += ["if status:", *indent(undoing)]
        if self.returns_status:
            steps += self._leave_on_failure(
                {kind.argument_name: kind.result() for kind in self.kinds if kind.explains_failure()}
            )
        steps += [*(line for part in self._parts for line in part.finish()), *self._return()]
        if not any("&scratch" in step for step in steps):
            return declarations + steps
        lasting = any(getattr(kind, "kept_by", "") for kind in self.kinds)
        opening = ["cdef Scratch scratch", f"open_scratch(&scratch, {lasting})"]
        return [*declarations, *opening, "try:", *indent(steps), "finally:", "    close_scratch(&scratch)"]
