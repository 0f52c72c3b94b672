"""Choosing the fastest form of a kernel."""
