"""Compiled device code, which is loaded when a kernel is first asked for."""

from __future__ import annotations

import os

from .sources import has_byte_order_mark, plain_text, read_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cuda.bindings import driver
    from cuda.core._objects.launch.kernel import Kernel, Library

    Module = bytes | bytearray | memoryview | str | os.PathLike[str]
    Symbols = Mapping[Any, Any]  # Names and their mangled forms, each str or bytes.

_LOADABLE = ("cubin", "ptx", "fatbin")
_IN_MEMORY = (bytes, bytearray, memoryview)
_ELF64_MAGIC = b"\x7fELF\x02"
_FATBIN_MAGIC = b"\x50\xed\x55\xba"


class ObjectCode:
    """Device code, from `Program.compile`, `Linker.link` or one of the `from_` methods. It can be pickled.

    It is loaded when `get_kernel`, `get_module` or `handle` first needs it.
    """

    __slots__ = ("__weakref__", "_code", "_code_type", "_libraries", "_name", "_symbols")
    _code: bytes | str
    _code_type: str
    _libraries: list[Library]  # Threads that race to load each add one, and all use the first.
    _name: str
    _symbols: dict[Any, Any]

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise RuntimeError("ObjectCode cannot be made directly: use Program.compile, or a from_ method")

    @classmethod
    def _init(
        cls, module: Module, code_type: str, *, name: str | None = "", symbol_mapping: Symbols | None = None
    ) -> ObjectCode:
        self = object.__new__(cls)
        if isinstance(module, _IN_MEMORY):
            self._code = bytes(module)
        elif isinstance(module, str | os.PathLike):
            self._code = os.fsdecode(module)
        else:
            raise TypeError(f"module must be bytes or the path of a file, but got {type(module).__name__}")
        if symbol_mapping is not None and not hasattr(symbol_mapping, "keys"):
            raise TypeError(f"symbol_mapping must be a dict or None, but got {type(symbol_mapping).__name__}")
        self._code_type = str(code_type)
        self._libraries = []
        self._name = name or ""
        self._symbols = dict(symbol_mapping) if symbol_mapping else {}
        return self

    @staticmethod
    def from_cubin(module: Module, *, name: str = "", symbol_mapping: Symbols | None = None) -> ObjectCode:
        """Wrap machine code for one architecture.

        module: the code as bytes, or the path of a file, which is read when the code is used.
        name: a label for the code.
        symbol_mapping: the mangled form of each name that `get_kernel` should know.
        """
        return ObjectCode._init(module, "cubin", name=name, symbol_mapping=symbol_mapping)

    @staticmethod
    def from_ptx(module: Module, *, name: str = "", symbol_mapping: Symbols | None = None) -> ObjectCode:
        """Wrap PTX, which the driver compiles as it loads it.

        `module`, `name` and `symbol_mapping` are as in `from_cubin`. So a `str` is a path: encode the text itself.
        """
        return ObjectCode._init(module, "ptx", name=name, symbol_mapping=symbol_mapping)

    @staticmethod
    def from_ltoir(module: Module, *, name: str = "", symbol_mapping: Symbols | None = None) -> ObjectCode:
        """Wrap LTO-IR, for a `Linker`. `module`, `name` and `symbol_mapping` are as in `from_cubin`."""
        return ObjectCode._init(module, "ltoir", name=name, symbol_mapping=symbol_mapping)

    @staticmethod
    def from_fatbin(module: Module, *, name: str = "", symbol_mapping: Symbols | None = None) -> ObjectCode:
        """Wrap code for several architectures. `module`, `name` and `symbol_mapping` are as in `from_cubin`."""
        return ObjectCode._init(module, "fatbin", name=name, symbol_mapping=symbol_mapping)

    @staticmethod
    def from_object(module: Module, *, name: str = "", symbol_mapping: Symbols | None = None) -> ObjectCode:
        """Wrap a host object file, for a `Linker`. `module`, `name` and `symbol_mapping` are as in `from_cubin`."""
        return ObjectCode._init(module, "object", name=name, symbol_mapping=symbol_mapping)

    @staticmethod
    def from_library(module: Module, *, name: str = "", symbol_mapping: Symbols | None = None) -> ObjectCode:
        """Wrap a static library, for a `Linker`. `module`, `name` and `symbol_mapping` are as in `from_cubin`."""
        return ObjectCode._init(module, "library", name=name, symbol_mapping=symbol_mapping)

    @property
    def code(self) -> bytes | str:
        """The code, or the path of its file."""
        return self._code

    @property
    def name(self) -> str:
        """The label that it was given, or ""."""
        return self._name

    @property
    def code_type(self) -> str:
        """The format: "cubin", "ptx", "ltoir", "fatbin", "object" or "library"."""
        return self._code_type

    @property
    def symbol_mapping(self) -> dict[Any, Any]:
        """A copy of the mapping from names to mangled names."""
        return self._symbols.copy()

    @property
    def handle(self) -> driver.CUlibrary:
        """The loaded library, which serves every context. It stays loaded unless the caller unloads it."""
        return self._library().handle

    def get_kernel(self, name: str | bytes) -> Kernel:
        """Load the code if need be, and return one of its kernels.

        name: an `extern "C"` name, a mangled name, or one that was among the `name_expressions`.

        Raises `CUDAError` if there is no such kernel, or the code cannot be loaded or must be linked first.
        """
        if not isinstance(name, str | bytes):
            raise TypeError(f"name must be a str or bytes, but got {type(name).__name__}")
        other_spelling = name.encode() if isinstance(name, str) else name.decode(errors="replace")
        symbol = self._symbols.get(name) or self._symbols.get(other_spelling) or name
        library = self._library()
        try:
            return library.get_kernel(symbol.encode() if isinstance(symbol, str) else symbol)
        except Exception as error:
            if "CUDA_ERROR_NOT_FOUND" in str(error):
                error.add_note('C++ mangles names: declare the kernel extern "C", or list it in name_expressions.')
            raise

    def get_module(self) -> driver.CUmodule:
        """The library's module in the current context, for APIs that take a `CUmodule`."""
        from cuda.bindings import driver
        from cuda.core._base.driver import library_get_module

        return driver.CUmodule(library_get_module(self.handle))

    def __reduce__(self) -> tuple[object, ...]:
        # cloudpickle names a function only if its module has been imported, and otherwise stores its bytecode.
        __import__(self._reduce_helper.__module__)
        return ObjectCode._reduce_helper, (self._code, self._code_type, self._name, self._symbols)

    @staticmethod
    def _reduce_helper(module: Module, code_type: str, name: str, symbol_mapping: Symbols | None) -> ObjectCode:
        """Stored pickles call this, so its name and fields are fixed. Another format needs another function."""
        return ObjectCode._init(module, code_type, name=name, symbol_mapping=symbol_mapping)

    def __repr__(self) -> str:
        return f"<ObjectCode name={self._name!r} code_type={self._code_type!r}>"

    def _read(self) -> bytes:
        if isinstance(self._code, bytes):
            return self._code
        if "\n" in self._code and not os.path.exists(self._code):
            raise FileNotFoundError("module is a str, which is taken as a path, but looks like code: pass it as bytes")
        return read_file(self._code)

    def _image(self) -> bytes:
        """The code as the driver and the linkers take it. They trust the sizes in its header, so those are checked."""
        image = self._read()
        if self._code_type == "ptx" and has_byte_order_mark(image):
            return plain_text(image)
        if len(image) < (expected := _declared_size(image)):
            raise ValueError(f"{self!r} is cut short: it has {len(image)} bytes, and needs at least {expected}")
        return image

    def _library(self) -> Library:
        if not self._libraries:
            if self._code_type not in _LOADABLE:
                from cuda.core._base.errors import NotLoadableError

                raise NotLoadableError(
                    f'Unsupported code type "{self._code_type}" for loading: give it to a Linker first'
                )
            image = self._image()
            from cuda.core._base import upward

            self._libraries.append(upward.Library(image))
        return self._libraries[0]


# numba-cuda pickles code into its kernel cache, which must open under NVIDIA's package and under this one.
ObjectCode._reduce_helper.__module__ = "cuda.core._module"


def _declared_size(image: bytes) -> int:
    def field(offset: int, size: int) -> int:
        return int.from_bytes(image[offset : offset + size], "little")

    if image.startswith(_ELF64_MAGIC):
        segments_end = field(0x20, 8) + field(0x36, 2) * field(0x38, 2)
        sections_end = field(0x28, 8) + field(0x3A, 2) * field(0x3C, 2)
        return max(64, segments_end, sections_end)
    if image.startswith(_FATBIN_MAGIC):
        return max(16, field(6, 2) + field(8, 8))
    return 1
