"""The exceptions."""


class DynamicLibNotFoundError(RuntimeError):
    """A dynamic library, or one that it needs, could not be found or loaded."""


class DynamicLibNotAvailableError(DynamicLibNotFoundError):
    """The library is not made for this platform."""


class DynamicLibUnknownError(DynamicLibNotFoundError):
    """No dynamic library goes by this name."""


class StaticLibNotFoundError(RuntimeError):
    """A static library could not be found."""


class BitcodeLibNotFoundError(RuntimeError):
    """A bitcode library could not be found."""


class UnsupportedBinaryError(ValueError):
    """No CUDA tool goes by this name."""


class UnsupportedArchError(RuntimeError):
    """This Python is built for an architecture that CUDA does not run on."""

    def __init__(self, platform_tag: str) -> None:
        super().__init__(platform_tag)
        self.platform_tag = platform_tag

    def __str__(self) -> str:
        return f"CUDA needs a 64-bit Python for x86-64 or Arm, and this one is for {self.platform_tag!r}"
