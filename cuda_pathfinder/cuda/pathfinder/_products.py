"""The table of products: what NVIDIA ships as one package, and where that package lands."""

MAJORS = (13, 12)  # Newest first, which is the order of preference.


class Product:
    """
    wheel_roots: folders under site-packages that are laid out like a toolkit, the newest major's first.
    requirement: what to ask pip for, with `{major}` to fill in.
    variable: the product's own environment variable, which names its root.
    wheel_majors: the majors for which a wheel is published.
    """

    __slots__ = ("in_toolkit", "requirement", "variable", "wheel_majors", "wheel_roots")

    def __init__(
        self,
        requirement: str,
        *wheel_roots: str,
        variable: str = "",
        in_toolkit: bool = False,
        wheel_majors: tuple[int, ...] = MAJORS,
    ) -> None:
        self.requirement = requirement
        self.wheel_roots = wheel_roots
        self.variable = variable
        self.in_toolkit = in_toolkit
        self.wheel_majors = wheel_majors


def _toolkit_part(extra: str, cuda_12_folder: str) -> Product:
    """CUDA 13's wheels share one folder. Each of CUDA 12's has its own. With no extra, no wheel is known."""
    requirement = f"cuda-toolkit[{extra}]=={{major}}.*" if extra else ""
    return Product(requirement, "nvidia/cu13", f"nvidia/{cuda_12_folder}", in_toolkit=True)


_BY_MAJOR = ("nvidia/cu13", "nvidia/cu12")

PRODUCTS = {
    "driver": Product(""),
    "cccl": _toolkit_part("cccl", "cuda_cccl"),
    "cublas": _toolkit_part("cublas", "cublas"),
    "cudart": _toolkit_part("cudart", "cuda_runtime"),
    "cudla": Product("nvidia-cudla", "nvidia/cu13", in_toolkit=True, wheel_majors=(13,)),
    "cufft": _toolkit_part("cufft", "cufft"),
    "cufft_static": _toolkit_part("", "cufft"),
    "cufile": _toolkit_part("cufile", "cufile"),
    "cupti": _toolkit_part("cupti", "cuda_cupti"),
    "curand": _toolkit_part("curand", "curand"),
    "cusolver": _toolkit_part("cusolver", "cusolver"),
    "cusparse": _toolkit_part("cusparse", "cusparse"),
    "npp": _toolkit_part("npp", "npp"),
    "nvcc": _toolkit_part("nvcc", "cuda_nvcc"),
    "nvfatbin": _toolkit_part("nvfatbin", "nvfatbin"),
    "nvjitlink": _toolkit_part("nvjitlink", "nvjitlink"),
    "nvjpeg": _toolkit_part("nvjpeg", "nvjpeg"),
    "nvrtc": _toolkit_part("nvrtc", "cuda_nvrtc"),
    "nvvm": _toolkit_part("nvcc", "cuda_nvcc"),  # Only CUDA 13 has a wheel of its own, and `nvcc` brings it.
    "profiler": _toolkit_part("profiler", "cuda_profiler_api"),
    "cublasmp": Product("nvidia-cublasmp-cu{major}", "nvidia/cublasmp/cu13", "nvidia/cublasmp/cu12"),
    "cudensitymat": Product("cudensitymat-cu{major}", "cuquantum"),
    "cudnn": Product("nvidia-cudnn-cu{major}", "nvidia/cudnn", variable="CUDNN_PATH"),
    "cudss": Product("nvidia-cudss-cu{major}", *_BY_MAJOR),
    "cufftmp": Product("nvidia-cufftmp-cu{major}", "nvidia/cufftmp/cu13", "nvidia/cufftmp/cu12"),
    "cupauliprop": Product("cupauliprop-cu{major}", "cuquantum"),
    "cusolvermp": Product("nvidia-cusolvermp-cu{major}", *_BY_MAJOR),
    "cusparselt": Product("nvidia-cusparselt-cu{major}", "nvidia/cu13", "nvidia/cusparselt"),
    "custabilizer": Product("custabilizer-cu{major}", "cuquantum"),
    "custatevec": Product("custatevec-cu{major}", "cuquantum"),
    "cutensor": Product("cutensor-cu{major}", "cutensor"),
    "cutensornet": Product("cutensornet-cu{major}", "cuquantum"),
    "cutlass": Product("nvidia-cutlass", "cutlass_library/source"),
    "mathdx": Product("nvidia-libmathdx-cu{major}", *_BY_MAJOR),
    "nccl": Product("nvidia-nccl-cu{major}", "nvidia/nccl", variable="NCCL_HOME"),
    "nsight_compute": Product("", "nvidia/nsight_compute"),
    "nsight_systems": Product("", "nvidia/nsight_systems"),
    "nvpl": Product("nvpl-fft", "nvpl"),
    "nvshmem": Product("nvidia-nvshmem-cu{major}", "nvidia/nvshmem"),
}
