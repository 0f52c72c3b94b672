"""Sharing pools, buffers and events between processes."""
