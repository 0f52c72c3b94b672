"""Runs a file of calls on each side, and finds where the facts differ."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
SUBJECTS = sorted(path.stem for path in (HERE / "calls").glob("*.txt"))
REFUSALS = {"builtins.TypeError", "builtins.ValueError", "builtins.OverflowError", "builtins.AttributeError"}


class Side(NamedTuple):
    version: str
    driver: int
    calls: list[dict]
    surface: list[str]
    reached: list[str]


class Comparison(NamedTuple):
    differences: dict[str, str]  # By `call -> path`.
    calls: int
    only_ours: int  # Forms that NVIDIA's refuses, of a call that it takes in another form.


def trace(subject, folder, first_on_path, environment):
    """A call that kills the process is noted, and left out of the next try."""
    folder.mkdir()
    output, crashing = folder / "facts.json", []
    paths = [first_on_path, str(HERE.parent), os.environ.get("PYTHONPATH")]
    # NVRTC's own cache has a key that leaves out options, and NVIDIA's trusts it.
    settings = {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "CUDA_CACHE_DISABLE": "1", "PYTHONHASHSEED": "0"}
    settings["XDG_CACHE_HOME"] = str(folder)
    while True:
        command = [sys.executable, HERE / "one_side.py", HERE / "calls" / f"{subject}.txt", output, *crashing]
        run = subprocess.run(command, env=os.environ | environment | settings, capture_output=True, timeout=300)
        records = [json.loads(line) for line in output.read_text().splitlines()] if output.exists() else [{}]
        if "surface" in records[-1]:
            return Side(**records[0], calls=[each for each in records if "call" in each], **records[-1])
        assert run.returncode < 0 and "starting" in records[-1] and len(crashing) < 8, (crashing, run.stderr.decode())
        crashing.append(records[-1]["starting"])


def _raises(fact):
    return isinstance(fact, dict) and "raises" in fact


def _agree(ours, theirs, public):
    if not (isinstance(ours, dict) and isinstance(theirs, dict)):
        return ours == theirs
    if "raises" in theirs:
        return theirs["raises"][0] in ours.get("raises", ())
    # A class that is not exported is known only by what it does.
    return "is a" in ours and all(name in ours["is a"] for name in theirs["is a"] if name in public)


def _is_refusal(error):
    # Before 2.5, NumPy refuses a stream with a RuntimeError.
    return bool(REFUSALS & set(error["raises"])) or error["text"].startswith("NumPy only supports stream=None")


def _shown(fact):
    if isinstance(fact, dict):
        return f"{fact['raises'][0]}({fact['text']!r})" if _raises(fact) else f"a {fact['is a'][0]}"
    return fact


def compare(ours, theirs):
    differences, only_ours, public = {}, 0, set(theirs.surface)
    is_taken = defaultdict(bool)
    for call in theirs.calls:
        is_taken[call["line"][0]] |= not _raises(call["facts"][""])
    for our_call, their_call in zip(ours.calls, theirs.calls, strict=True):
        text, (line, _, is_refused) = their_call["call"], their_call["line"]
        our_facts, their_facts = our_call["facts"], their_call["facts"]
        assert our_call["call"] == text
        result, our_result = their_facts[""], our_facts[""]
        if is_refused and not _raises(result):
            differences[f"{text} -> is taken"] = "it is marked as refused"
        elif not is_refused and not is_taken[line] and _raises(our_result):
            differences[f"{text} -> fails on both"] = f"{_shown(our_result)}, and NVIDIA's {_shown(result)}"
        elif not is_refused and is_taken[line] and _raises(result) and _is_refusal(result) and not _raises(our_result):
            only_ours += 1
            continue
        parent = None
        for path, fact in their_facts.items():
            # Below a difference, there is nothing more to learn.
            if parent is not None and (
                not parent or path.startswith((f"{parent}.", f"{parent}[", f"{parent} ", f"{parent}{{"))
            ):
                continue
            if not _agree(our_facts.get(path), fact, public):
                parent = (
                    None if str(fact).startswith("dict of") and str(our_facts.get(path)).startswith("dict of") else path
                )
                differences[f"{text} -> {path or 'result'}"] = f"{_shown(our_facts.get(path))}, not {_shown(fact)}"
    return Comparison(differences, len(theirs.calls), only_ours)
