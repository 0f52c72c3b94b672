"""Runs the trials on both bindings, and finds where they differ."""

import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from driver_versions import look_up_source
from standin import compile_standin

HERE = Path(__file__).resolve().parent
_REFUSALS = ("raises TypeError", "raises AttributeError", "raises ValueError: buf must")


def prepare(library, folder):
    compile_standin(library, folder)
    (folder / "model.pickle").write_bytes(pickle.dumps(library))
    if library.name == "driver":
        command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-o", folder / "libversions.so", "-ldl"]
        subprocess.run(command, input=look_up_source(library.include), text=True, check=True)


def trace(folder, peer, seeds, **environment):
    """Ours and the peer's traces, each from a process of its own."""
    # With this, glibc fills fresh memory, so that a read of it gives the same answer on every run.
    environment = os.environ | environment | {"MALLOC_PERTURB_": "165", "OPENBLAS_NUM_THREADS": "1"}
    running = {}
    for whose, first in (("ours", []), ("peer", [peer])):
        path = os.pathsep.join(map(str, [*first, HERE.parent, HERE.parents[1]]))
        command = [sys.executable, HERE / "tracing.py", folder, whose, str(seeds)]
        running[whose] = subprocess.Popen(command, env=environment | {"PYTHONPATH": path})
    assert [process.wait() for process in running.values()] == [0, 0]
    return [json.loads((folder / f"{whose}.json").read_text()) for whose in running]


def _without_message(found):
    return found.partition(":")[0] if isinstance(found, str) and found.startswith("raises ") else found


def _differences(ours, theirs, where):
    """A record may have members that theirs lacks."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in theirs:
            yield from _differences(ours.get(key), theirs[key], f"{where}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for own, other in zip(ours, theirs, strict=True):
            yield from _differences(own, other, where)
    elif _without_message(ours) != _without_message(theirs):
        yield where, f"ours {str(ours)[:200]}, theirs {str(theirs)[:200]}"


def _only_ours_takes(own, other):
    return "sent" in own and "sent" not in other and str(other.get("result")).startswith(_REFUSALS)


@dataclass
class Comparison:
    differences: dict[str, str] = field(default_factory=dict)  # `subject aspect`: the first example
    counts: Counter = field(default_factory=Counter)

    def add(self, subject, ours, theirs):
        pairs = list(enumerate(zip(ours, theirs, strict=True)))
        # Ours takes more forms of argument. That is no difference, so long as some form reached both libraries.
        taken = [(seed, pair) for seed, pair in pairs if not _only_ours_takes(*pair)]
        self.counts["member trials" if "." in subject else "calls"] += len(taken)
        self.counts["calls that only ours takes"] += len(pairs) - len(taken)
        if not taken:
            self.differences[f"{subject} arguments"] = theirs[0]["result"]
        for seed, (own, other) in taken:
            # Two bindings that both refuse a call agree on nothing.
            if "crashes" in own or ("result" in own and "sent" not in own and own["result"][:6] == "raises"):
                self.differences[f"{subject} FAILS ON OURS"] = f"seed {seed}: {own}"
            was_stopped = ("sent" in own) != ("sent" in other)
            aspects = ["crashes"] if "crashes" in other else ["result"] if was_stopped else other
            for aspect in aspects:
                for where, text in _differences(own.get(aspect), other[aspect], aspect):
                    self.differences.setdefault(f"{subject} {where}", f"seed {seed}: {text}")


def compare(ours, theirs):
    comparison, offered, ours, theirs = Comparison(), theirs["functions"], ours["traces"], theirs["traces"]
    for subject in theirs:
        comparison.add(subject, ours[subject], theirs[subject])
    tried = {subject.partition("(")[0] for subject in theirs if "." not in subject}
    comparison.differences |= {f"{name} untried": "no trial calls it" for name in offered if name not in tried}
    comparison.counts["functions"] = len(tried)
    comparison.counts["members"] = sum("." in subject for subject in theirs)
    return comparison
