"""Text and lists for which the bindings provide the room, and lengths that they work out."""

from dataclasses import dataclass

from bindgen import GeneratorError
from bindgen.kinds.arrays import InputArray
from bindgen.kinds.base import Kind, Sized
from bindgen.model import Pointer
from bindgen.spelling import in_api
from bindgen.values import Value


@dataclass
class Room(Kind):
    """How much room there is. Through a pointer, the library answers how much it needs, and is asked again."""

    name = "room"
    initial: int = 0
    sized_by: str = ""  # a function that reports how much is needed

    @property
    def is_answered(self) -> bool:
        return isinstance(self.variable.type, Pointer)

    def declare(self) -> list[str]:
        return [f"cdef {in_api(self.target, self.local)}"] if self.is_answered else super().declare()

    def initial_room(self) -> int:
        return self.initial

    def prepare(self) -> list[str]:
        return self.call.size_query(self.sized_by, "room") if self.sized_by else []

    def make_room(self) -> list[str]:
        return [f"{self.local} = room"]

    def room_wanted(self) -> str:
        return self.local if self.is_answered else ""

    def argument(self) -> str:
        return f"&{self.local}" if self.is_answered else self.local


@dataclass
class Measured(Kind):
    """The length of the lists whose `length` names it, which must all be equally long."""

    name = "measured"

    def prepare(self) -> list[str]:
        lists = [kind for kind in self.call.kinds if isinstance(kind, InputArray) and kind.length == self.variable.name]
        if not lists:
            raise GeneratorError(f"{self.where}: it is measured, but no list has it as its `length`")
        first, *others = lists
        checks = [
            f"require_count({other.argument_name}, {self.local}, {other.label}, {first.label})" for other in others
        ]
        return [f"{self.local} = count_items({first.argument_name}, {first.label})", *checks]


@dataclass
class _Filled(Sized):
    """It fills the room, unless `length` says otherwise."""

    @property
    def count(self) -> str:
        rooms = [kind.variable.name for kind in self.call.kinds if isinstance(kind, Room)]
        return "room" if self.length in ("", *rooms) else self.size_code(self.length)


@dataclass
class TextOutput(_Filled):
    name = "out_text"
    stage = 1

    def gives(self) -> str:
        return "str"

    def make_room(self) -> list[str]:
        return [f"{self.local} = <char*>allocate(&scratch, {self.count}, 1) if {self.count} else NULL"]

    def result(self) -> str:
        return f'(text_in({self.local}, {self.count}) if {self.local} != NULL else "")'


@dataclass
class ListOutput(_Filled):
    """An array of structs, or a run of numbers or handles. With no room, the library gets NULL."""

    name = "out_list"
    sized_by: str = ""  # a function that reports the length
    cut_to: str = ""  # the output that says how many items were stored
    form: str = ""  # `list`, `ndarray`, or `item` for a list of one to be its item

    @property
    def element(self) -> Value:
        return self.value_of(self.target)

    def sizes(self) -> list[str]:
        return [*super().sizes(), self.cut_to] if self.cut_to else super().sizes()

    def initial_room(self) -> int | None:
        return 0 if self.sized_by else None

    def gives(self) -> str:
        item = self.element.public if self.element.is_struct else self.call.values.gives(self.element)
        whole = "Numbers"
        if self.element.is_struct:
            whole = item if self.call.values.is_array(self.element) else f"list[{item}]"
        forms = {"": whole, "list": f"list[{item}]", "ndarray": "NDArray[Any]", "item": f"{item} | {whole}"}
        if self.form not in forms:
            raise GeneratorError(f"{self.where}: there is no form `{self.form}`; there are list, ndarray and item")
        return forms[self.form]

    def prepare(self) -> list[str]:
        return self.call.size_query(self.sized_by, "room") if self.sized_by else []

    def make_room(self) -> list[str]:
        made = f"made_{self.local}"
        return [
            f"{made} = new_block({self.row(self.element)}, {self.count})",
            f"{self.local} = {self.cast}box_data({made}) if {self.count} else NULL",
        ]

    def result(self) -> str:
        stored = self.size_code(self.cut_to) if self.cut_to else self.call.room_wanted() or "SIZE_MAX"
        items = f"items_in(made_{self.local}, {self.row(self.element)}, {stored})"
        return {"list": "[*{}]", "ndarray": "as_ndarray({})", "item": "one_or_all({})"}.get(self.form, "{}").format(
            items
        )
