from typing import Any

from numpy.typing import NDArray

def copy_into(target: NDArray[Any], source: NDArray[Any]) -> None: ...
