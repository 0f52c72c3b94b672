"""The platform that this Python is built for. Read it as `_platform.current`, so that tests can swap it."""

import os
import sys


class Platform:
    def __init__(self, tag: str) -> None:
        """`tag` is spelled as by `sysconfig.get_platform()`."""
        if tag.startswith("win") and tag not in ("win-amd64", "win-arm64"):
            from ._errors import UnsupportedArchError

            raise UnsupportedArchError(tag)
        self.tag = tag
        self.windows = tag.startswith("win")
        self.arm = tag.endswith(("arm64", "aarch64"))

    def in_targets(self, folder: str) -> tuple[str, ...]:
        """Where a Linux toolkit, or conda, keeps this architecture's `lib` or `include`."""
        if self.windows:
            return ()
        targets = ("sbsa-linux", "aarch64-linux") if self.arm else ("x86_64-linux",)
        return tuple(f"targets/{target}/{folder}" for target in targets)


def _tag() -> str:
    if sys.platform == "win32":
        import sysconfig

        return sysconfig.get_platform()
    else:
        return f"{sys.platform}-{os.uname().machine}"


current = Platform(_tag())
