"""Helpers that every part of cuda.core shares."""
