"""Size expressions of the override files, such as `rows(pitch, width, height)`, written in Python's syntax."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from bindgen import GeneratorError

_OPERATORS: dict[type[ast.operator], str] = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply"}
_FUNCTIONS = ("max", "ceil_div", "rows", "when")


@dataclass(frozen=True)
class Size:
    text: str

    def _tree(self) -> ast.expr:
        try:
            return ast.parse(self.text, mode="eval").body
        except SyntaxError:
            raise GeneratorError(f"`{self.text}` is not a size expression") from None

    @property
    def names(self) -> list[str]:
        found = [node.id for node in ast.walk(self._tree()) if isinstance(node, ast.Name)]
        return [name for name in found if name not in _FUNCTIONS]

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

        return render(self._tree())
