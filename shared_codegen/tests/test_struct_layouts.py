"""Every member of every struct, against a C program built from the real headers."""

import ctypes
import os
import subprocess

import pytest
from machine import EMULATOR
from standin import compiler_flags, model_of

from cuda.bindings import driver, nvrtc, runtime


def c_layout(library, folder):
    lines = [library.spec.prelude, *(f"#include <{header}>" for header in library.spec.headers), "#include <stdio.h>"]
    lines.append("int main(void) {")
    for name, members in library.members.items():
        record = library.model.types[name]
        outer = library.model.types[record.inside[0]] if record.inside else record
        c_type = f"{outer.keyword} {outer.name}" if outer.tagged else outer.name
        c_type = f"__typeof__((({c_type}*)0)->{record.inside[1]})" if record.inside else c_type
        lines.append(f'printf("{name} - 0 %zu\\n", sizeof({c_type}));')
        for member in (member.variable.name for member in members):
            place = f"__builtin_offsetof({c_type}, {member}), sizeof((({c_type}*)0)->{member})"
            lines.append(f'printf("{name} {member} %zu %zu\\n", {place});')
    (folder / "layout.c").write_text("\n".join([*lines, "}"]))
    command = [
        os.environ.get("CC", "cc"),
        *compiler_flags(library, folder),
        folder / "layout.c",
        "-o",
        folder / "layout",
    ]
    subprocess.run(command, check=True)
    rows = [line.split() for line in subprocess.check_output([*EMULATOR, folder / "layout"], text=True).splitlines()]
    return {(name, member): (int(offset), int(size)) for name, member, offset, size in rows}


@pytest.mark.parametrize("module", [driver, runtime, nvrtc], ids=lambda module: module.__name__)
def test_a_member_covers_exactly_its_own_bytes(module, tmp_path):
    library = model_of(module.__name__.rpartition(".")[2])
    layout = c_layout(library, tmp_path)
    assert len(layout) >= sum(map(len, library.members.values()))
    for name, members in library.members.items():
        cls, (_, size) = getattr(module, name), layout[name, "-"]
        assert module.sizeof(cls) == size, name
        for member in (member for member in members if member.shape not in ("list", "text")):
            offset, width = layout[name, member.variable.name]
            # 0x01 bytes are a valid number, real and truth value alike.
            source, target = ctypes.create_string_buffer(b"\1" * size, size), ctypes.create_string_buffer(size)
            value = getattr(cls(ctypes.addressof(source)), member.name)
            setattr(cls(ctypes.addressof(target)), member.name, value)
            assert target.raw == bytes(offset) + b"\1" * width + bytes(size - offset - width), (
                name,
                member.name,
            )
