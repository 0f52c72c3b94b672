"""Everything that is generated for one major, as text by path."""

from pathlib import Path
from string import Template

from bindgen.library import Library
from bindgen.overrides import LibrarySpec, load_spec
from bindgen.render import cython_api, loader, python_api, report, stubs, tables
from bindgen.render.common import notice, python_file
from bindgen.toolkits import CODEGEN, Toolkit, fetch_headers, load_toolkits

SOURCE = Path("cuda", "bindings")
_SUPPORT_SUFFIXES = {".py", ".pyi", ".pyx", ".pxd", ".pxi", ".c", ".h", ".typed", ".in", ".pth"}


def load_specs() -> list[LibrarySpec]:
    return [load_spec(path) for path in sorted((CODEGEN / "libraries").glob("*.toml"))]


def load_libraries(toolkit: Toolkit, specs: list[LibrarySpec]) -> list[Library]:
    by_major = {other.major: other for other in load_toolkits()}
    return [
        Library(spec.for_major(toolkit.major), toolkit, fetch_headers(by_major.get(spec.headers_from_major, toolkit)))
        for spec in specs
        if toolkit.major in (spec.majors or [toolkit.major])
    ]


def _face_files(face: Library) -> dict[Path, str]:
    path = python_api.path_of(face)
    files = {
        SOURCE / f"{path}.pyx": python_api.render(face),
        SOURCE / f"{path}.pyi": stubs.render(face),
        SOURCE / f"{path}_tables.h": tables.render(face),
    }
    if face.face.also_in:
        files[SOURCE / face.face.also_in / f"{face.name}.py"] = python_api.render_alias(face)
        files[SOURCE / face.face.also_in / f"{face.name}.pyi"] = stubs.render_alias(face)
    for package in filter(None, (face.face.name, face.face.also_in)):
        heading = f'"""The `{face.face.name}` face of each library that has one, imported on demand."""'
        files[SOURCE / package / "__init__.py"] = python_file(face, [heading])
    return files


def library_files(library: Library) -> dict[Path, str]:
    name, internal = library.name, SOURCE / "_internal"
    files = {
        internal / f"{name}.pxd": loader.render_pxd(library),
        internal / f"{name}.pyx": loader.render_pyx(library),
        internal / f"{name}.pyi": loader.render_stub(library),
        SOURCE / f"cy{name}.pxd": cython_api.render_pxd(library),
        SOURCE / f"cy{name}.pyx": cython_api.render_pyx(library),
        SOURCE / f"cy{name}.pyi": cython_api.render_stub(library),
    }
    for face in library.faces:
        files |= _face_files(face)
    if library.spec.load.static_archive:
        files[internal / f"_{name}_static.c"] = loader.render_static(library)
    return files


def _support_files(toolkit: Toolkit) -> dict[Path, str]:
    """`support/` goes into every major, and `support_<major>/` into that one."""
    files = {}
    for root in (CODEGEN / "support", CODEGEN / f"support_{toolkit.major}"):
        for path in sorted(root.rglob("*")):
            if path.suffix in _SUPPORT_SUFFIXES:
                origin = f"Copied from {path.relative_to(CODEGEN.parent).as_posix()}. Do not edit: run `nox -s regen`."
                comment = f"/* {origin} */\n" if path.suffix in (".c", ".h") else f"# {origin}\n"
                text = path.read_text("utf-8-sig")
                files[path.relative_to(root)] = comment + text if text else ""
    return files


def _templates(toolkit: Toolkit, libraries: list[Library]) -> dict[Path, str]:
    any_minor = f"{toolkit.major}.*"
    archives = [
        f'{library.name} = "{archive}"' for library in libraries if (archive := library.spec.load.static_archive)
    ]
    extras = [extra for library in libraries if (extra := library.spec.load.extra)]
    fields = {
        "notice": notice(toolkit),
        "major": toolkit.major,
        "release": toolkit.release,
        "build_requirement": toolkit.requirement(toolkit.build_parts),
        "linux_build_requirement": toolkit.requirement(toolkit.linux_build_parts),
        "linux_only": ", ".join(f'"{library.name}"' for library in libraries if library.spec.linux_only),
        "libraries_requirement": toolkit.requirement(toolkit.library_parts, any_minor),
        "linux_libraries_requirement": toolkit.requirement(toolkit.linux_library_parts, any_minor),
        "own_extras": "".join(f'\n{extra} = ["{toolkit.requirement([extra], any_minor)}"]' for extra in extras),
        "static_archives": ", ".join(archives),
    }
    paths = sorted((CODEGEN / "templates").glob("*.template"))
    return {Path(path.stem): Template(path.read_text("utf-8-sig")).substitute(fields) for path in paths}


def package_files(toolkit: Toolkit, specs: list[LibrarySpec]) -> dict[Path, str]:
    libraries = load_libraries(toolkit, specs)
    files = _support_files(toolkit) | _templates(toolkit, libraries)
    for library in libraries:
        files |= library_files(library)
    files[Path("OMISSIONS.md")] = report.render(libraries)
    files[Path("PARAMETERS.md")] = report.render_parameters(libraries)
    files[Path("LICENSE")] = (CODEGEN.parent / "LICENSE").read_text("utf-8-sig")
    return files
