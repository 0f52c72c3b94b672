"""Tracing the GPU: CUPTI and NVTX feed one store, from which a `Trace` is made."""
