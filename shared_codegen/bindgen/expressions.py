"""Size expressions of the override files, such as `rows(pitch, width, height)`, written in Python's syntax."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from bindgen import GeneratorError

_OPERATORS: dict[type[ast.operator], str] = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply"}
_FUNCTIONS = ("max", "ceil_div", "rows", "when", "row_bytes", "row_count")


def _tree(text: str) -> ast.expr:
    try:
        return ast.parse(text, mode="eval").body
    except SyntaxError:
        raise GeneratorError(f"`{text}` is not a size expression") from None


@cache
def _names_in(text: str) -> tuple[str, ...]:
    return tuple(node.id for node in ast.walk(_tree(text)) if isinstance(node, ast.Name) and node.id not in _FUNCTIONS)


@dataclass(frozen=True)
class Size:
    text: str

    @property
    def names(self) -> tuple[str, ...]:
        return _names_in(self.text)

    def code(self, spell: Callable[[str], str]) -> str:
        """The expression over the functions of `sizes.h`. It is valid as both C and Cython."""

        def render(node: ast.expr) -> str:
            match node:
                case ast.Constant(value=int(number)):
                    return str(number)
                case ast.Name():
                    return spell(node.id)
                case ast.Attribute():
                    return f"{render(node.value)}.{node.attr}"
                case ast.BinOp() if type(node.op) in _OPERATORS:
                    return f"size_{_OPERATORS[type(node.op)]}({render(node.left)}, {render(node.right)})"
                case ast.Compare(ops=[ast.Eq()], comparators=[right]):
                    return f"{render(node.left)} == {render(right)}"
                case ast.Call(func=ast.Name(id=function)) if function in _FUNCTIONS:
                    return f"size_{function}({', '.join(map(render, node.args))})"
            raise GeneratorError(f"`{ast.unparse(node)}` is not allowed in the size expression `{self.text}`")

        return render(_tree(self.text))
