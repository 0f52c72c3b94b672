"""Layer 2: devices, contexts, streams, events, memory, views, kernels and launches."""
