"""The Python names of a library's declarations. A face picks the rules with `names`."""

import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile

from bindgen.model import Enum, Function
from bindgen.overrides import FaceSpec
from bindgen.spelling import safe_name


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _usable(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def short_names(named: Iterable[tuple[str, int]], prefixes: list[str]) -> list[tuple[str, int]]:
    """Each name without each prefix that it has. A CamelCase one follows its spelling in capitals."""
    members: dict[str, int] = {}
    for name, value in named:
        for short in (name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)):
            if "_" not in short and not short.isupper():
                members[snake_case(short).upper()] = value
            members[short] = value
    return list(members.items())


def _shared_words(names: Iterable[str]) -> list[str]:
    """Those with which every name starts, short of its last."""
    columns = zip(*(name.split("_")[:-1] for name in names), strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


@dataclass
class CNames:
    """As a C program writes them."""

    face: FaceSpec

    def function(self, function: Function) -> str:
        return function.name

    def parameter(self, name: str) -> str:
        return self.face.rename.get(name, safe_name(name))

    def member(self, name: str) -> str:
        return safe_name(name)

    def type(self, name: str) -> str:
        return name

    def dtype(self, class_name: str) -> str:
        name = f"{snake_case(class_name)}_dtype"
        return self.face.rename.get(name, name)

    def constant(self, name: str) -> str:
        short = name.removeprefix(self.face.enumerator_prefix)
        return short if short.isidentifier() else name

    def enumerators(self, enum: Enum, class_name: str) -> list[tuple[str, int]]:
        return list(enum.enumerators)


class SnakeNames(CNames):
    """In snake_case, without the library's prefix."""

    def _snake(self, name: str) -> str:
        for word, spelling in self.face.words.items():
            name = name.replace(word, spelling)
        return re.sub("(?<=.)_+", "_", snake_case(name))

    def _without_prefix(self, name: str) -> str:
        """The prefix counts in any case, but not where it ends inside a word."""
        return re.sub(f"^(?i:{re.escape(self.face.prefix)})(?![a-z])_?", "", name)

    def function(self, function: Function) -> str:
        return self.face.rename.get(function.name, self._snake(self._without_prefix(function.name)))

    def parameter(self, name: str) -> str:
        return self.face.rename.get(name, safe_name(self._snake(name)))

    def member(self, name: str) -> str:
        return self.face.member_names.get(name, _usable(self._snake(name)))

    def type(self, name: str) -> str:
        return self.face.rename.get(name, self._without_prefix(name).removesuffix("_t"))

    def enumerators(self, enum: Enum, class_name: str) -> list[tuple[str, int]]:
        shared = "_".join(_shared_words(name for name, _ in enum.enumerators))
        prefixes = []
        if shared and all(name.removeprefix(f"{shared}_").isidentifier() for name, _ in enum.enumerators):
            prefixes.append(f"{shared}_")
        if self.face.enumerator_prefix:
            prefixes.append(self.face.enumerator_prefix)
        return short_names(enum.enumerators, prefixes) if prefixes else list(enum.enumerators)


class VersionedNames(SnakeNames):
    """Functions are named after their symbols, so a name keeps its meaning. Classes are CamelCase, members capitals."""

    def function(self, function: Function) -> str:
        return super().function(replace(function, name=function.symbol))

    def type(self, name: str) -> str:
        if name in self.face.rename:
            return self.face.rename[name]
        stem = re.sub(f"^(CUDA_|(?i:{re.escape(self.face.prefix)}))|_(t|st|enum)$", "", name)
        words = [word.capitalize() if stem[:2].isupper() and word.isupper() else word for word in stem.split("_")]
        return "".join(f"_{word}" if re.fullmatch(r"v\d", word) else word[:1].upper() + word[1:] for word in words)

    def enumerators(self, enum: Enum, class_name: str) -> list[tuple[str, int]]:
        named = [
            (name if name[0].isupper() else self._snake(name).upper(), number) for name, number in enum.enumerators
        ]
        words = _shared_words(name for name, _ in named)
        while words and not all(name.split("_")[len(words)].isidentifier() for name, _ in named):
            words.pop()
        prefix = self.face.enum_prefixes.get(class_name, "".join(f"{word}_" for word in words))
        # A member that lacks the prefix still loses its first word, which is the library's.
        short = [
            (name.removeprefix(prefix) if name.startswith(prefix) else name.partition("_")[2], number)
            for name, number in named
        ]
        return list(dict(short).items())
