"""Where pickles look for `ObjectCode`, such as those in numba-cuda's kernel cache."""

from cuda.core._compile.object_code import ObjectCode

__all__ = ["ObjectCode"]
