"""One line on a terminal, for a tuning that takes long."""

import contextlib
import os
import sys
from time import monotonic
from typing import Self

QUIET_SECONDS = 1.0


class Progress:
    """The line is erased at the end of `with`. A terminal that has gone away stops nothing."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._began = monotonic()
        self._width = 0  # Of what is on the screen.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._width:
            self._write(f"\r{'':{self._width}}\r")

    def show(self, step: str, done: int, total: int) -> None:
        if monotonic() - self._began >= QUIET_SECONDS and (columns := _terminal_columns()):
            ending = f": {step} {done} of {total}"
            # A line that wraps cannot be written over.
            line = (f"Tuning {self._name}"[: max(columns - 1 - len(ending), 0)] + ending)[: columns - 1]
            self._width = max(self._width, len(line))
            self._write(f"\r{line:{self._width}}")

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.write(text)
            sys.stderr.flush()


def _terminal_columns() -> int:
    """0 if stderr is no terminal."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (AttributeError, OSError, ValueError):
        return 0
