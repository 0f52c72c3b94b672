"""Writes the bindings from CUDA's headers: headers, parse, model, overrides, render."""

# Named in each generated file. Raise it when the same headers give different behaviour.
VERSION = "1"


class GeneratorError(Exception):
    """Something in the headers or the override files that a person must settle."""
