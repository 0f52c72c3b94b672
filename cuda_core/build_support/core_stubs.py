"""Copies docstrings into the stubs, as an editor reads only those. It imports nothing that is being built."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from Cython.Compiler import Nodes
from Cython.Compiler.TreeFragment import parse_from_strings

# CPython takes what comes before this, in a class's docstring, for its signature.
_END_OF_SIGNATURE = ")\n--\n\n"


def _statements(node: Any) -> Iterator[Any]:
    if isinstance(node, Nodes.StatListNode):
        for statement in node.stats:
            yield from _statements(statement)
    elif node is not None:
        yield node


def _cython_docstrings(body: Any, docstrings: dict[str, str], prefix: str = "") -> None:
    previous: Any = None
    statement: Any
    for statement in _statements(body):
        kind, doc, name = type(statement).__name__, getattr(statement, "doc", None), ""
        if kind in ("CClassDefNode", "PyClassDefNode"):
            name = statement.class_name if kind == "CClassDefNode" else statement.name
            # A base in the same file gives its members to the class, and may have no stub of its own.
            for base in statement.bases.args if statement.bases else ():
                lead = f"{getattr(base, 'name', '')}."
                inherited = {key.removeprefix(lead): text for key, text in docstrings.items() if key.startswith(lead)}
                docstrings.update({f"{name}.{member}": text for member, text in inherited.items()})
            _cython_docstrings(statement.body, docstrings, f"{name}.")
        elif kind == "DefNode":
            name = statement.name
        elif kind == "CFuncDefNode" and statement.overridable:
            name = statement.declarator.declared_name()
        elif kind == "CVarDefNode":
            name = statement.declarators[0].declared_name()
        elif kind == "ExprStatNode" and statement.expr.is_string_literal and hasattr(previous, "lhs"):
            name, doc = previous.lhs.name, statement.expr.value
        if name and doc:
            docstrings[prefix + name] = str(doc)
        previous = statement


def read_docstrings(stub: Path) -> dict[str, str]:
    """Those of the module that a stub describes, by qualified name. The module's own has the name ""."""
    if (source := stub.with_suffix(".py")).exists():
        return {"": ast.get_docstring(ast.parse(source.read_bytes())) or ""}
    docstrings: dict[str, str] = {}
    for suffix, level in ((".pxd", "module_pxd"), (".pyx", "module")):
        if (source := stub.with_suffix(suffix)).exists():
            tree = parse_from_strings(stub.stem, source.read_text("utf-8"), level=level)  # type: ignore[no-untyped-call]
            docstrings[""] = str(tree.doc or "")
            _cython_docstrings(tree.body, docstrings)
    return docstrings


def _literal(docstring: str, indent: str) -> str:
    text = inspect.cleandoc(docstring.rpartition(_END_OF_SIGNATURE)[2]).strip()
    text = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    ending = "\n" if "\n" in text or text.endswith('"') else ""
    return textwrap.indent(f'"""{text}{ending}"""', indent)


def _declarations(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(node, ast.AnnAssign):
            yield prefix + ast.unparse(node.target), node
        elif isinstance(node, ast.FunctionDef):
            if not any(ast.unparse(decorator).endswith(".setter") for decorator in node.decorator_list):
                yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield prefix + node.name, node
            yield from _declarations(node.body, f"{prefix}{node.name}.")


def with_docstrings(stub: Path) -> str:
    """The stub's text, comments included, with the docstrings of its module."""
    text, docstrings = stub.read_text("utf-8"), read_docstrings(stub)
    lines = text.splitlines()
    # From the end, so that the lines that are still to change keep their numbers.
    for name, node in reversed(list(_declarations(ast.parse(text).body))):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            raise ValueError(f"{stub} has a docstring for {name}: write it in the module, and the build copies it")
        if name not in docstrings:
            continue
        indent = " " * node.col_offset
        if not isinstance(node, ast.ClassDef | ast.FunctionDef):
            lines.insert(node.end_lineno or node.lineno, _literal(docstrings[name], indent))
            continue
        first, literal = node.body[0], _literal(docstrings[name], indent + "    ")
        if ast.unparse(first) == "...":
            line = lines[first.lineno - 1]
            lines[first.lineno - 1] = f"{line[: first.col_offset].rstrip()}{line[first.end_col_offset :]}\n{literal}"
        else:
            lines.insert(min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1, literal)
    if docstrings.get(""):
        lines.insert(0, _literal(docstrings[""], ""))
    return "\n".join(lines) + "\n"
