"""`python -m bindgen [--check]`: bring every `cuda_bindings_<major>` up to date."""

import argparse
import sys
from pathlib import Path

from bindgen import GeneratorError
from bindgen.package import SOURCE, load_specs, package_files
from bindgen.toolkits import REPOSITORY, load_toolkits

# The one file under `cuda/` that each major keeps by hand.
_VERSION_FILE = SOURCE / "_version.py"
_BUILD_PRODUCTS = (".pyc", ".so", ".pyd")


def generate() -> dict[Path, str | None]:
    """The text that each file should have, or None for one that should not exist."""
    specs = load_specs()
    wanted: dict[Path, str | None] = {}
    for toolkit in load_toolkits():
        root = REPOSITORY / f"cuda_bindings_{toolkit.major}"
        present = [path for path in (root / "cuda").rglob("*") if path.is_file() and path.suffix not in _BUILD_PRODUCTS]
        wanted |= {path: None for path in present if path != root / _VERSION_FILE}
        wanted |= {root / path: text for path, text in package_files(toolkit, specs).items()}
    # An override may serve only one major, so this waits until all have been read.
    if unused := [fault for spec in specs for fault in spec.unused()]:
        raise GeneratorError("\n".join(unused))
    return wanted


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bindgen", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    check = parser.parse_args().check
    try:
        wanted = generate()
    except GeneratorError as error:
        print(f"Nothing was written.\n{error}", file=sys.stderr)
        return 2
    stale = {
        path: text for path, text in wanted.items() if (path.read_text("utf-8") if path.exists() else None) != text
    }
    for path, text in stale.items():
        print(f"{'out of date' if check else 'removed' if text is None else 'wrote'}: {path.relative_to(REPOSITORY)}")
        if check:
            continue
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8", newline="\n")
    return int(check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
