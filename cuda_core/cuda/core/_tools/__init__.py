"""Profiling, benchmarking and tuning."""
