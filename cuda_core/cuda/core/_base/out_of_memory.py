"""What is tried before an allocation fails."""

from cuda.core._base.errors import CUDAOutOfMemoryError
from cuda.core._base.keeping import wait_for_backlogs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Each gives back the memory that it holds, and says whether it may have held any. Caches add theirs.
REMEDIES: "list[Callable[[], bool]]" = [wait_for_backlogs]


def reclaim() -> bool:
    """Say whether it is worth allocating again."""
    outcomes = [remedy() for remedy in REMEDIES]
    return any(outcomes)


def allocate_with(function: "Any", *args: object) -> "Any":
    """Call a driver function that takes memory, and again after `reclaim` if there was none."""
    try:
        return function(*args)
    except CUDAOutOfMemoryError:
        if not reclaim():
            raise
    return function(*args)
