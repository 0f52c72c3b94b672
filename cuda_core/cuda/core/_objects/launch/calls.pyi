from cuda.core._objects.launch.kernel import Kernel

def check_sizes(threads: object, grid: object, block: object, shmem_size: object, config: object) -> int: ...
def call_kernel(
    kernel: Kernel,
    arguments: tuple[object, ...],
    threads: object,
    grid: object,
    block: object,
    shmem_size: object,
    config: object,
    stream: object,
) -> None: ...
