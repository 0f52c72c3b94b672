"""Layer 1: ownership, captures, threads, errors, versions and argument checks, which every other layer shares."""
