"""Runs a probe in a process of its own, which may crash or hang."""

import contextlib
import json
import signal
import subprocess
import sys
from typing import Any

from .probes import MARK

_START = """
import json, sys
sys.path[:], probe, arguments = json.loads(sys.argv[1])
from cuda.pathfinder._doctor.probes import main
main(probe, arguments)
"""


def _ending(status: int) -> str:
    if status < 0:
        with contextlib.suppress(ValueError):
            return f"crashed with {signal.Signals(-status).name}"
    return f"ended its process with status {status}"


def run_probe(probe: str, *arguments: object, timeout: float) -> dict[str, Any]:
    """The facts that it reported. `error` is among them unless all went well."""
    flags = {"-S": sys.flags.no_site, "-s": sys.flags.no_user_site, "-E": sys.flags.ignore_environment, "-P": True}
    request = json.dumps([[entry for entry in sys.path if isinstance(entry, str)], probe, arguments])
    command = [sys.executable, *(flag for flag, on in flags.items() if on), "-c", _START, request]
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:
        return {"error": f"could not start {sys.executable}: {error}"}
    try:
        output = process.communicate(timeout=timeout)[0]
        ending = _ending(process.returncode)
    except subprocess.TimeoutExpired as expired:
        # Never waited for: a process that is stuck in the kernel's driver does not die.
        process.kill()
        output, ending = expired.output or b"", f"did not answer within {timeout:g} seconds"
    facts: dict[str, Any] = {}
    last_words = ""
    for line in output.decode(errors="replace").splitlines():
        if line.startswith(MARK):
            with contextlib.suppress(ValueError):  # Cut short.
                facts |= json.loads(line.removeprefix(MARK))
        elif line.strip():
            last_words = f", after printing: {line.strip()[:300]}"
    if not facts.pop("finished", False):
        facts["error"] = f"it {ending}{last_words}"
    return facts
