"""Compiling, linking and caching device code.

A process that finds its kernel in the cache runs most of these modules, so they import only what Python has already
loaded. `typing`, `dataclasses`, `re`, `hashlib` and the compilers' bindings wait until something needs them.
"""

from cuda.core._lazy import export_lazily

export_lazily(
    globals(),
    {
        "_compile.cache_key": "make_program_cache_key",
        "_compile.caches": "InMemoryProgramCache ProgramCacheResource",
        "_compile.disk_cache": "FileStreamProgramCache",
        "_compile.linker": "Linker",
        "_compile.linker_options": "LinkerOptions",
        "_compile.object_code": "ObjectCode",
        "_compile.program": "Program",
        "_compile.program_options": "ProgramOptions",
    },
)
