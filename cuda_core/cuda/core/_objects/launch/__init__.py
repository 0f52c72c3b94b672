"""Kernels, and what launches them."""
