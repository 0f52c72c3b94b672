"""Parameters that point at bytes."""

from dataclasses import dataclass

from bindgen.kinds.base import Kind, Sized, flags


@dataclass
class Buffer(Sized):
    """The caller's memory: an address, None, or a buffer that is checked against `length`."""

    name = "buffer"
    stage = 1
    sized_by: str = ""  # a function that reports the size
    writes: bool = False
    image: bool = False  # binary, or text that must end with a NUL
    stored_in: str = ""  # the member of the returned struct that points at it
    copy_kept_by: str = ""  # the handle that may read an `image` after the call

    @property
    def _spares_a_byte(self) -> bool:
        return bool(self.sized_by) and self.call.values.style.writes_bytes

    def accepts(self) -> str:
        return "Memory"

    def note(self) -> str:
        length = self.length_for_readers()
        size = f"`{length}` bytes" if length else self.sized_by and f"the size that `{self.sized_by}` reports"
        return " ".join(filter(None, ["Written to." if self.writes else "", size and f"A buffer must hold {size}."]))

    def declare(self) -> list[str]:
        return super().declare() + ([f"cdef size_t size_of_{self.local} = 0"] if self.sized_by else [])

    def prepare(self) -> list[str]:
        query = self.call.size_query(self.sized_by, f"size_of_{self.local}") if self.sized_by else []
        needed = f"size_of_{self.local}" if self.sized_by else self.size_code(self.length)
        allowed = flags(
            ALLOW_WRITE=self.writes,
            ALLOW_SHARED_BYTE=self._spares_a_byte,
            REFUSE_BYTES=not self.call.values.style.writes_bytes,
            NEEDS_TERMINATOR=self.image,
        )
        convert = f"to_buffer(&scratch, {self.argument_name}, {needed}, {allowed}, {self.label})"
        return [*query, f"{self.local} = {self.cast}{convert}"]

    def finish(self) -> list[str]:
        if self.copy_kept_by:
            return self.keep_for(self.copy_kept_by)
        return [f"check_spare_byte(&scratch, {self.label})"] if self._spares_a_byte else []

    def adjust_returned(self, target: str) -> list[str]:
        member = self.call.values.names.member(self.stored_in)
        return [f"{target}.{member} = {self.argument_name}"] if member else []


@dataclass
class OverrunText(Buffer):
    """Text for the caller's buffer, from a library that may write past the size it is given.

    The library writes to scratch memory with `slack` bytes to spare, and the caller gets what fits.
    """

    name = "overrun_text"
    slack: int = 0

    def declare(self) -> list[str]:
        return [f"{super().declare()[0]} = NULL", "cdef char* destination", "cdef size_t room"]

    def prepare(self) -> list[str]:
        return [
            *super().prepare(),
            f"destination, room = {self.local}, {self.size_code(self.length)}",
            "if destination != NULL:",
            f"    {self.local} = {self.cast}allocate(&scratch, size_add(room, {self.slack}), 1)",
        ]

    def finish(self) -> list[str]:
        written = self.size_code(self.length)
        return [
            "if destination != NULL and room:",
            f"    {written} = min({written}, room - 1)",
            f"    memcpy(destination, {self.local}, {written})",
            f"    destination[{written}] = 0",
        ]


@dataclass
class String(Kind):
    name = "string"
    stage = 1
    optional: bool = False
    source: bool = False  # program text, which an editor may have saved with a byte order mark
    address: bool = False  # an integer is the address of the text
    copy_kept_by: str = ""  # the handle that reads it after the call

    @property
    def takes_address(self) -> bool:
        return self.address or self.call.values.style.takes_addresses

    def accepts(self) -> str:
        forms = ["Text" if self.source else "String"]
        if self.takes_address:
            forms.append("Integer")
        return " | ".join([*forms, "None"] if self.optional else forms)

    def prepare(self) -> list[str]:
        allowed = flags(
            ALLOW_NULL=self.optional,
            ALLOW_ADDRESS=self.takes_address,
            SKIP_BOM=self.source,
            COPY_TEXT=bool(self.copy_kept_by),
        )
        return [f"{self.local} = to_string(&scratch, {self.argument_name}, {allowed}, {self.label})"]

    def before_call(self) -> list[str]:
        # Even a call that fails may have stored the pointer.
        return self.keep_for(self.copy_kept_by)


@dataclass
class BytesOutput(Sized):
    """`length` bytes that the library fills, returned whole."""

    name = "out_bytes"
    stage = 1
    sized_by: str = ""  # a function that reports the length

    def gives(self) -> str:
        return "bytes"

    def declare(self) -> list[str]:
        return [*super().declare(), f"cdef size_t size_of_{self.local} = 0"]

    def prepare(self) -> list[str]:
        size = f"size_of_{self.local}"
        lines = (
            self.call.size_query(self.sized_by, size) if self.sized_by else [f"{size} = {self.size_code(self.length)}"]
        )
        # The extra byte is for a library that ends the text even when it is given no room.
        lines.append(f"{self.local} = {self.cast}allocate(&scratch, size_add({size}, 1), 1)")
        if self.call.values.style.writes_bytes:
            # Spaces follow the NUL, as programs written for NVIDIA's status tuples strip them.
            lines.append(f"memset({self.local}, 32, {size})")
        return lines

    def result(self) -> str:
        return f"(<char*>{self.local})[:size_of_{self.local}]"


@dataclass
class KernelParameters(Kind):
    name = "kernel_parameters"
    stage = 1

    def accepts(self) -> str:
        return "KernelParameters"

    def prepare(self) -> list[str]:
        return [f"{self.local} = {self.cast}to_kernel_parameters(&scratch, {self.argument_name}, {self.label})"]
