"""The doctor. Its own process only reads files: whatever loads a library or imports a package runs in a probe."""
