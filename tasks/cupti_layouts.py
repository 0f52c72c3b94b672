"""Checks that every CUPTI which `profile()` accepts has the members that it reads in the same places."""

import os
import re
import subprocess
import zipfile
from pathlib import Path

import nox

from tasks.project import ROOT, TOOLKITS, toolkit

_READER = ROOT / "cuda_core" / "cuda" / "core" / "_tools" / "profiling" / "activity.pyx"
# The last of each minor release. A new one goes here, and then into `KNOWN_VERSIONS` in tracer.py.
_WHEELS = {
    "12": ("nvidia-cuda-cupti-cu12", "12.0.146 12.1.105 12.2.142 12.3.101 12.4.127 12.5.82 12.6.80 12.8.90 12.9.79"),
    "13": ("nvidia-cuda-cupti", "13.0.85 13.1.115 13.2.86 13.3.75 13.4.92 13.5.76"),
}


def _program(header: str) -> str:
    """It prints each member and enumerator that the reader names, from the header's newest version of each struct."""
    source, lines = _READER.read_text("utf-8"), []
    for struct, variable in re.findall(r"cdef cycupti\.(CUpti_Activity\D+)\d+\* (\w+) =", source):
        newest = struct + str(max(map(int, re.findall(rf"}} ?{struct}(\d+);", header))))
        for member in sorted({"kind", *re.findall(rf"\b{variable}\.(\w+)", source)}):
            place = f"offsetof({newest}, {member}), sizeof((({newest}*)0)->{member})"
            lines.append(f'printf("{struct}.{member} %zu %zu\\n", {place});')
    lines += [f'printf("{name} %d\\n", {name});' for name in sorted(set(re.findall(r"cycupti\.(CUPTI_\w+)", source)))]
    includes = [f"#include <{name}>" for name in ("cupti_activity.h", "stddef.h", "stdio.h")]
    return "\n".join([*includes, "int main(void) {", *lines, "}"])


def _layout(wheel: Path, cuda_headers: list[Path]) -> set[str]:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(wheel.parent, [name for name in archive.namelist() if name.endswith(".h")])
    header, program = next(wheel.parent.rglob("cupti_activity.h")), wheel.parent / "layout"
    flags = [f"-I{folder}" for folder in (header.parent, *cuda_headers)]
    source = _program(header.read_text("utf-8", "replace"))
    subprocess.run(
        [os.environ.get("CC", "cc"), "-w", *flags, "-xc", "-", "-o", program], input=source.encode(), check=True
    )
    return set(subprocess.check_output([program], text=True).splitlines())


@nox.session(name="cupti-layouts")
def cupti_layouts(session: nox.Session) -> None:
    """Compare what `profile()` reads of CUPTI's records across CUPTI's releases. It downloads each of them."""
    scratch, layouts = Path(session.create_tmp()).absolute(), {}
    for major, (name, versions) in _WHEELS.items():
        cuda = scratch / f"cu{major}"
        if not cuda.exists():
            session.install("--quiet", "--target", str(cuda), toolkit(major, TOOLKITS[major]["build_parts"]))
        for version in versions.split():
            folder = scratch / version
            session.run("pip", "download", "--quiet", "--no-deps", "--dest", str(folder), f"{name}=={version}")
            layouts[version] = _layout(next(folder.glob("*.whl")), sorted(cuda.glob("nvidia/*/include")))
    oldest = next(iter(layouts.values()))
    if differences := {version: sorted(layout - oldest) for version, layout in layouts.items() if layout != oldest}:
        session.error(f"These differ from the oldest release: {differences}")
    session.log(f"{len(oldest)} members and enumerators agree in {len(layouts)} releases")
