"""`python -m cuda.pathfinder`: what CUDA software this Python sees, and what is wrong with it."""

import argparse
import dataclasses
import io
import json
import sys


def seconds(text: str) -> float:
    if not 0 < float(text) <= 86400:
        raise ValueError(text)
    return float(text)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m cuda.pathfinder",
        description="Show the driver, GPUs, packages and libraries that this Python sees, and explain what is wrong.",
        epilog="The exit status is 1 if there is a problem. Warnings and notes leave it at 0.",
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--timeout", type=seconds, default=60, help="seconds to wait for each library (default: 60)")
    arguments = parser.parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A path need not fit the terminal's encoding.
    try:
        from ._doctor.examination import examine
        from ._doctor.text import render
    except Exception as error:
        message = f"cuda-pathfinder is itself damaged ({type(error).__name__}: {error}). Install it again."
        finding = {"severity": "problem", "code": "broken-package", "message": message, "commands": []}
        print(json.dumps({"ok": False, "findings": [finding]}, indent=2) if arguments.json else message)
        return 1
    report = examine(arguments.timeout)
    print(json.dumps({"ok": report.ok, **dataclasses.asdict(report)}, indent=2) if arguments.json else render(report))
    return 0 if report.ok else 1


if __name__ == "__main__":
    sys.exit(main())
