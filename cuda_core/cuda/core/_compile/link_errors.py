"""The error for a target that a link cannot give. It has a module of its own, as its base is slow to import."""

from typing import Any

from cuda.bindings import nvjitlink


class LinkTargetError(nvjitlink.nvJitLinkError, ValueError):
    """Callers catch it as either base."""

    def __init__(self, message: str) -> None:
        super().__init__(nvjitlink.Result.ERROR_INVALID_INPUT)
        self.args = (message,)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args
