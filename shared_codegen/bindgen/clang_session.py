"""Runs libclang on a library's headers, and asks it what their macros mean."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Diagnostic, Index, TranslationUnit

from bindgen import GeneratorError

SHIMS = Path(__file__).resolve().parent / "shims"
MAIN_FILE = "prelude.h"
# What __builtin_classify_type gives for integers, chars, enums, booleans and pointers.
_INTEGER_CLASSES = range(1, 6)


class Session:
    def __init__(self, include: Path, source: str, defines: Sequence[str] = ()) -> None:
        self._source = source
        # A fixed target and no system headers, so that every machine reads the same types.
        self._arguments = ["-xc", "-std=gnu11", "-nostdinc", "--target=x86_64-linux-gnu", "-ferror-limit=0"]
        self._arguments += [f"-I{SHIMS}", f"-I{include}", *(f"-D{name}" for name in defines)]

    def _parse(self, source: str, options: int = 0) -> TranslationUnit:
        return Index.create().parse(MAIN_FILE, self._arguments, [(MAIN_FILE, source)], options)

    def parse(self) -> TranslationUnit:
        unit = self._parse(self._source, TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD)
        errors = [str(found) for found in unit.diagnostics if found.severity >= Diagnostic.Error]
        if errors:
            raise GeneratorError("the headers do not parse:\n" + "\n".join(errors[:20]))
        return unit

    def _probe(self, lines: dict[str, str]) -> dict[str, Cursor]:
        """Compile one declaration per name after the headers, and return those that are valid."""
        first = self._source.count("\n") + 1
        unit = self._parse(self._source + "\n".join(lines.values()))
        failed = {
            found.location.line
            for found in unit.diagnostics
            if found.severity >= Diagnostic.Error and found.location.file and found.location.file.name == MAIN_FILE
        }
        names = dict(enumerate(lines, first))
        return {
            names[cursor.location.line]: cursor
            for cursor in unit.cursor.get_children()
            if cursor.spelling.startswith("probe_") and cursor.location.line not in failed
        }

    def functions_behind(self, names: Iterable[str], *, exported_only: bool = False) -> dict[str, str]:
        """For each name that C code can call, the function that the call reaches after macros."""
        found = self._probe({name: f"void *probe_{name} = (void *)&{name};" for name in names})
        return {
            name: part.referenced.spelling
            for name, cursor in found.items()
            for part in cursor.walk_preorder()
            if part.kind == CursorKind.DECL_REF_EXPR and part.referenced.kind == CursorKind.FUNCTION_DECL
            if not (exported_only and part.referenced.is_definition())
        }

    def integer_values(self, names: Iterable[str]) -> dict[str, int]:
        """The value of each macro that is an integer, or an integer cast to a pointer."""
        lines = {
            name: f"enum probe_{name} : long long {{ bits_{name} = (long long)({name}), "
            f"class_{name} = __builtin_classify_type({name}), unsigned_{name} = (__typeof__({name}))-1 > 0 }};"
            for name in names
        }
        values = {}
        for name, cursor in self._probe(lines).items():
            parts = [part.enum_value for part in cursor.get_children() if part.kind == CursorKind.ENUM_CONSTANT_DECL]
            if len(parts) == 3 and parts[1] in _INTEGER_CLASSES:
                values[name] = parts[0] % 2**64 if parts[2] else parts[0]
        return values
