from cuda.core._objects.launch.config import LaunchConfig
from cuda.core._objects.launch.kernel import Kernel
from cuda.core.typing import IsStreamType

def launch(stream: IsStreamType, config: LaunchConfig, kernel: Kernel, *kernel_args: object) -> None: ...
