"""Runs every trial of one library on whichever bindings this process imports, and writes down what happened.

Usage: tracing.py FOLDER ours|peer SEEDS. FOLDER holds the library's model and its compiled stand-in.
"""

import ctypes
import gc
import importlib
import inspect
import json
import os
import pickle
import resource
import sys
import traceback
import types
from collections import defaultdict
from pathlib import Path

from function_trials import FunctionTrial, seeds_for
from handwritten_trials import SCRIPTS, ScriptedTrial
from member_trials import MemberTrial, member_paths, path_name
from python_values import Side
from standin import Recorder

import cuda.bindings
import cuda.pathfinder
from bindgen.model import Record


def point_peer_at(recorder, name):
    if name == "runtime":
        return _replace_capsules(recorder)
    handle = recorder.loaded._handle
    if name == "driver":
        front = ctypes.CDLL(str(recorder.path.with_name("libversions.so")))
        ctypes.c_void_p.in_dll(front, "standin").value, handle = handle, front._handle
    cuda.pathfinder.load_nvidia_dynamic_lib = lambda *_: types.SimpleNamespace(_handle_uint=handle)


def _replace_capsules(recorder):
    """NVIDIA's runtime is linked statically, but its Python layer imports each function from the Cython API."""
    from cuda.bindings import cyruntime

    name_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    wrap = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))
    for function in recorder.library.loaded_functions:
        if capsule := cyruntime.__pyx_capi__.get(function.name):
            cyruntime.__pyx_capi__[function.name] = wrap(recorder.loaded[function.symbol], name_of(capsule), None)


def in_child(trials):
    """The notes of each trial. After a crash, a new child goes on with the rest."""
    notes = []
    while pending := trials[len(notes) :]:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            _report(writing, pending)
        os.close(writing)
        with open(reading) as lines:
            notes += map(json.loads, lines)
        status = os.waitpid(child, 0)[1]
        if os.WIFSIGNALED(status):
            notes += [{"crashes": True}] * (len(notes) < len(trials))
        elif status:
            sys.exit(f"a trial of {trials[len(notes)].subject} is faulty")
    return [(trial.subject, found) for trial, found in zip(trials, notes, strict=True)]


def _report(descriptor, trials):
    try:
        with open(descriptor, "w", buffering=1) as lines:
            for trial in trials:
                trial.side.memory.reset()
                print(json.dumps(trial.run()), file=lines)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def function_trials(side, recorder, seeds):
    for binding in side.library.bindings:
        if hasattr(side.module, binding.name):
            yield from [FunctionTrial(binding, seed, side, recorder) for seed in seeds_for(binding, seeds)]
    for name, script in SCRIPTS.get(side.library.name, {}).items():
        if hasattr(side.module, name):
            yield from [ScriptedTrial(script, seed, side, recorder) for seed in range(seeds)]


def member_trials(side):
    for name, value in side.library.values.by_name.items():
        record = side.library.model.types[name]
        if isinstance(record, Record) and not record.inside and (cls := side.class_of(value)):
            paths = [path for path in member_paths(side.library, record) if hasattr(cls, path_name(path[:1]))]
            yield from [MemberTrial(value, path, seed, side) for path in paths for seed in range(3)]


def main(folder, whose, seeds):
    assert (int(cuda.bindings.__version__.split(".")[2]) >= 100) == (whose == "ours"), cuda.bindings.__file__
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    library = pickle.loads((folder / "model.pickle").read_bytes())
    recorder = Recorder(folder / "libstandin.so")
    recorder.library = library
    if whose == "peer":
        point_peer_at(recorder, library.name)
    internal = importlib.import_module(f"cuda.bindings._internal.{library.name}")
    if whose == "ours":
        internal._rebind(recorder.loaded._handle)
    elif library.name != "runtime":
        internal._inspect_function_pointers()
    side = Side(library)
    trials = [*function_trials(side, recorder, seeds), *(member_trials(side) if seeds > 1 else ())]
    gc.freeze()
    # NVIDIA's may take a seeded number for the length of a list.
    limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 2**27
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    traces = defaultdict(list)
    for subject, notes in in_child(trials):
        traces[subject].append(notes)
    functions = [name for name, found in vars(side.module).items() if inspect.isroutine(found) and name[0] != "_"]
    functions = [name for name in functions if name not in library.aliases]
    (folder / f"{whose}.json").write_text(json.dumps({"functions": functions, "traces": traces}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
