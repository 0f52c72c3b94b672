"""Runs a file of calls on whichever cuda.core is first on the path, and writes a line of JSON for each.

python one_side.py CALLS OUTPUT [A CALL THAT CRASHES ...]
"""

import ast
import contextlib
import ctypes
import importlib
import inspect
import json
import sys
import warnings
from pathlib import Path

import describing
import forms
import simulator

import cuda.core
from cuda.bindings import driver

MODULES = ["", ".utils", ".graph", ".texture", ".typing", ".checkpoint", ".system"]


class NotingNames(ast.NodeTransformer):
    def visit_Attribute(self, node):
        self.generic_visit(node)
        node.value = ast.Call(ast.Name("_noted", ast.Load()), [node.value, ast.Constant(node.attr)], [])
        return node

    def visit_Name(self, node):
        if isinstance(node.ctx, ast.Load):
            return ast.Call(ast.Name("_named", ast.Load()), [node, ast.Constant(node.id)], [])
        return node


def named(value, name):
    if str(getattr(value, "__module__", "")).startswith("cuda.core"):
        describing.reached.add(name)
    return value


def noted(owner, name):
    describing.note(owner, name)
    return owner


def evaluate(text, names):
    tree = ast.fix_missing_locations(NotingNames().visit(ast.parse(text)))
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<call>", "exec"), names)
    return last and eval(compile(ast.Expression(last), "<call>", "eval"), names)


def outcome(text, names, hides_numbers):
    description = describing.Description(hides_numbers)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = evaluate(text, names)
        except Exception as error:
            description.add_error("", error)
            result = None
        categories = sorted({each.category.__name__ for each in caught})
        if "" not in description.facts:
            description.add("", result)
    description.facts["warns"] = str(categories)
    if simulator.is_active():
        description.facts["faults"] = "some" if simulator.take_faults() else "none"
    return description.facts


def exports():
    for suffix in MODULES:
        module = importlib.import_module(f"cuda.core{suffix}")
        for name in dir(module):
            value = None if name.startswith("_") else getattr(module, name)
            if (inspect.isclass(value) or callable(value)) and str(value.__module__).startswith("cuda."):
                yield suffix, name, value


def surface():
    """Every public class and function, and the members of those classes and of the ones that calls returned."""
    names, classes = set(), {kind for kind in describing.classes_met if kind.__name__ != "_StridedLayout"}
    for _, name, value in exports():
        names.add(name)
        if inspect.isclass(value):
            classes.add(value)
    return sorted(names.union(*(describing.public_members(kind).values() for kind in classes)))


def main(calls, output, *crashing):
    calls, machine = Path(calls), "simulator" if simulator.is_active() else "gpu"
    if simulator.is_active():
        simulator.collect_faults()
    names = {name: value for suffix, name, value in exports() if suffix != ".system"}
    names |= vars(importlib.import_module("props")) | {"_noted": noted, "_named": named}
    if (machine, calls.stem) == ("simulator", "system"):
        assert hasattr(ctypes.CDLL("libnvidia-ml.so.1"), "init_calls"), "these calls would change a real GPU's settings"
    # A real GPU's readings change from moment to moment.
    hides_numbers = machine == "gpu" and calls.stem == "system"
    with open(output, "w", buffering=1) as file, contextlib.chdir(Path(output).parent):
        print(json.dumps({"version": cuda.core.__version__, "driver": driver.cuDriverGetVersion()[1]}), file=file)
        for line in forms.read_lines(calls, machine):
            for text in forms.spell_out(line.text, names):
                print(json.dumps({"starting": text}), file=file)
                facts = {"": "crashes"}
                if text not in crashing:
                    facts = outcome(text, names if line.is_setup else dict(names), hides_numbers)
                print(json.dumps({"call": text, "line": line, "facts": facts}), file=file)
        print(json.dumps({"surface": surface(), "reached": sorted(describing.reached - {None})}), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
