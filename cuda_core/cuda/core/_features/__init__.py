"""Layer 3, beside the public `graph`, `texture` and `system`: the features that `cuda.core` itself exports."""
