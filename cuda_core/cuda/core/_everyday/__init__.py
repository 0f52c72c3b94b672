"""Modules, and the device array."""
