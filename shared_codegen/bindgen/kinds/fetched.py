"""Text and lists for which the bindings provide the room."""

from dataclasses import dataclass

from bindgen.kinds.base import Kind
from bindgen.model import Pointer
from bindgen.records import category_of
from bindgen.spelling import in_api
from bindgen.values import Value


@dataclass
class Room(Kind):
    """How much room there is. Through a pointer, the library answers how much it needs, and is asked again."""

    name = "room"
    initial: int = 0

    @property
    def is_answered(self) -> bool:
        return isinstance(self.variable.type, Pointer)

    def declare(self) -> list[str]:
        return [f"cdef {in_api(self.target, self.local)}"] if self.is_answered else super().declare()

    def initial_room(self) -> int:
        return self.initial

    def make_room(self) -> list[str]:
        return [f"{self.local} = room"]

    def room_wanted(self) -> str:
        return self.local if self.is_answered else ""

    def argument(self) -> str:
        return f"&{self.local}" if self.is_answered else self.local


@dataclass
class _Filled(Kind):
    count: str = ""  # where there is no `room` parameter, or it counts in other units

    def sizes(self) -> list[str]:
        return [self.count] if self.count else []

    @property
    def length(self) -> str:
        return self.size_code(self.count) if self.count else "room"


@dataclass
class TextOutput(_Filled):
    name = "out_text"
    stage = 1

    def gives(self) -> str:
        return "str"

    def make_room(self) -> list[str]:
        length = self.length
        return [f"{self.local} = <char*>allocate(&scratch, {length}, 1) if {length} else NULL"]

    def result(self) -> str:
        return f'(text_in({self.local}, {self.length}) if {self.local} != NULL else "")'


@dataclass
class ListOutput(_Filled):
    """An array of structs, or a run of numbers or handles. With no room, the library gets NULL."""

    name = "out_list"

    @property
    def element(self) -> Value:
        return self.value_of(self.target)

    def gives(self) -> str:
        return self.element.public if self.element.kind == "record" else "memoryview"

    def make_room(self) -> list[str]:
        made, element = f"made_{self.local}", self.element
        if element.kind == "record":
            new, data = f"new_records(&{element.row}, {self.length})", "data_of"
        else:
            category = "u" if element.kind == "enum" and not element.signed else category_of(element)
            new, data = f'new_numbers(b"{category}", sizeof({self.local}[0]), {self.length})', "numbers_data"
        return [f"{made} = {new}", f"{self.local} = {self.cast}{data}({made})"]

    def result(self) -> str:
        wanted = self.call.room_wanted()
        return f"first_items(made_{self.local}, {wanted})" if wanted else f"made_{self.local}"
