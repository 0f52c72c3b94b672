"""Array views, batched memory operations and program caches. Each name is imported on first use."""

from cuda.core._lazy import export_lazily as _export_lazily

_export_lazily(
    globals(),
    {
        "_compile": "FileStreamProgramCache InMemoryProgramCache ProgramCacheResource make_program_cache_key",
        "_objects.exchange.decorator": "args_viewable_as_strided_memory",
        "_objects.memory.copying": "CopyOptions MemcpyOverlapMode MemcpySrcAccessOrder copy_batch",
        "_objects.memory.migration": "discard_batch discard_prefetch_batch prefetch_batch",
        "_objects.exchange.view": "StridedMemoryView",
    },
)
