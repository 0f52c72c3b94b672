from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, final

from cuda.core._objects.launch.config import LaunchConfig
from cuda.core._objects.launch.kernel import Kernel
from cuda.core._objects.launch.signature import Parameter
from cuda.core._tools.tuning.configs import TuningConfig, TuningResult
from cuda.core.typing import IsStreamType

_Extents: TypeAlias = int | Sequence[int] | Callable[[TuningConfig], int | Sequence[int]] | None

def sizes_for(
    config: TuningConfig, threads: object, grid: object, block: object, shmem_size: object, launch_config: object
) -> dict[str, Any]: ...
def parameters_of(kernel: Kernel) -> list[Parameter] | None: ...
def tuned_kernel(tuner: object) -> TunedKernel: ...

@final
class TunedKernel:
    def __call__(
        self,
        *arguments: object,
        key: Hashable = None,
        threads: _Extents = None,
        grid: _Extents = None,
        block: _Extents = None,
        shmem_size: int | Callable[[TuningConfig], int] | None = None,
        config: LaunchConfig | Callable[[TuningConfig], LaunchConfig] | None = None,
        stream: IsStreamType | None = None,
        writes: Sequence[object] | None = None,
    ) -> None: ...
    def tune(
        self,
        *arguments: object,
        key: Hashable = None,
        threads: _Extents = None,
        grid: _Extents = None,
        block: _Extents = None,
        shmem_size: int | Callable[[TuningConfig], int] | None = None,
        config: LaunchConfig | Callable[[TuningConfig], LaunchConfig] | None = None,
        stream: IsStreamType | None = None,
        writes: Sequence[object] | None = None,
    ) -> TuningResult: ...
    def __getitem__(self, template: object, /) -> TunedKernel: ...
