"""Array views, batched memory operations and program caches. Each name is imported on first use."""

from cuda.core._lazy import export_lazily as _export_lazily

_export_lazily(
    globals(),
    {
        "_compile": "FileStreamProgramCache InMemoryProgramCache ProgramCacheResource make_program_cache_key",
        "_exchange.decorator": "args_viewable_as_strided_memory",
        "_memory.copying": "CopyOptions MemcpyOverlapMode MemcpySrcAccessOrder copy_batch",
        "_memory.migration": "discard_batch discard_prefetch_batch prefetch_batch",
        "_memoryview": "StridedMemoryView",
    },
)
