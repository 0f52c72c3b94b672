"""The table of dynamic libraries."""

from . import _platform
from ._products import MAJORS, PRODUCTS
from ._search import Target

# The text that takes the place of `{}` in a file name: the same for every major, or given per major.
# Spaces separate alternatives, best first.
Versions = str | dict[int, str]

_MAJOR: Versions = {13: "13", 12: "12"}
_MAJOR_LESS_ONE: Versions = {13: "12", 12: "11"}
_MAJOR_0_0: Versions = {13: "130_0", 12: "120_0"}
_CURAND: Versions = {13: "11 10", 12: "10"}
_CUPTI_DLL: Versions = {
    13: "13 2026.3.1 2026.3.0 2026.2.1 2026.2.0 2026.1.2 2026.1.1 2026.1.0 2025.4.1 2025.3.1",
    12: "2025.2.1 2025.1.1 2024.3.2 2024.2.1 2024.1.1 2023.3.1 2023.2.2 2023.1.1 2022.4.1",
}


class Library:
    """
    so, dll: the versions in `lib<name>.so.<version>` and in `<name>64_<version>.dll`. None: not made for that system.
    so_name, dll_name: other patterns, for files that are not named that way.
    needs, may_use: libraries to load first, separated by spaces. Those it may use can be absent.
    """

    __slots__ = ("dll", "dll_name", "may_use", "needs", "product", "so", "so_name")

    def __init__(
        self,
        product: str,
        so: Versions,
        dll: Versions | None = None,
        *,
        so_name: str = "lib{name}.so.{}",
        dll_name: str = "{name}64_{}.dll",
        needs: str = "",
        may_use: str = "",
    ) -> None:
        self.product = PRODUCTS[product]
        self.so, self.so_name = so, so_name
        self.dll, self.dll_name = dll, dll_name
        self.needs, self.may_use = needs, may_use


_NPP_DLL: Versions = {13: "13 133_0 132_0", 12: "12"}
_NPP_PART = Library("npp", _MAJOR, _NPP_DLL, needs="nppc")

LIBRARIES = {
    "cudart": Library("cudart", _MAJOR, _MAJOR),
    "nvfatbin": Library("nvfatbin", _MAJOR, _MAJOR_0_0, dll_name="{name}_{}.dll"),
    "nvJitLink": Library("nvjitlink", _MAJOR, _MAJOR_0_0, dll_name="{name}_{}.dll"),
    "nvrtc": Library("nvrtc", _MAJOR, _MAJOR_0_0),
    "nvvm": Library("nvvm", "so.4 so", "70 64_40_0 64", so_name="libnvvm.{}", dll_name="nvvm{}.dll"),
    "cublas": Library("cublas", _MAJOR, _MAJOR, needs="cublasLt"),
    "cublasLt": Library("cublas", _MAJOR, _MAJOR),
    "cufft": Library("cufft", _MAJOR_LESS_ONE, _MAJOR_LESS_ONE),
    "cufftw": Library("cufft", _MAJOR_LESS_ONE, _MAJOR_LESS_ONE, needs="cufft"),
    "curand": Library("curand", _CURAND, _CURAND),
    "cusolver": Library("cusolver", _MAJOR_LESS_ONE, _MAJOR_LESS_ONE, needs="nvJitLink cusparse cublasLt cublas"),
    "cusolverMg": Library("cusolver", _MAJOR_LESS_ONE, _MAJOR_LESS_ONE, needs="nvJitLink cublasLt cublas"),
    "cusparse": Library("cusparse", "12", "12", needs="nvJitLink"),
    "nppc": Library("npp", _MAJOR, _NPP_DLL),
    "nppial": _NPP_PART,
    "nppicc": _NPP_PART,
    "nppidei": _NPP_PART,
    "nppif": _NPP_PART,
    "nppig": _NPP_PART,
    "nppim": _NPP_PART,
    "nppist": _NPP_PART,
    "nppisu": _NPP_PART,
    "nppitc": _NPP_PART,
    "npps": _NPP_PART,
    "nvblas": Library("cublas", _MAJOR, _MAJOR, needs="cublas cublasLt"),
    "nvjpeg": Library("nvjpeg", _MAJOR, _MAJOR),
    "cupti": Library("cupti", _MAJOR, _CUPTI_DLL),
    "cudla": Library("cudla", "1", "dll", dll_name="{name}.{}"),
    "cufile": Library("cufile", "0"),
    "cublasmp": Library("cublasmp", "0", needs="cublas cublasLt"),
    "cudensitymat": Library(
        "cudensitymat", "0", needs="cutensornet cutensor cusolver cublasLt cublas curand cusparse nvJitLink"
    ),
    "cudnn": Library("cudnn", "9", "9", needs="cublasLt", may_use="nvrtc"),
    "cudss": Library("cudss", "1 0", "1 0", needs="cublas cublasLt", may_use="nvrtc"),
    "cufftMp": Library("cufftmp", "12 11", needs="nvshmem_host"),
    "cupauliprop": Library("cupauliprop", "0"),
    "cusolverMp": Library("cusolvermp", "0", needs="cublas cudart cusolver nccl"),
    "cusparseLt": Library("cusparselt", "0", {13: "_13.dll .dll", 12: ".dll"}, dll_name="{name}{}"),
    "custabilizer": Library("custabilizer", "0"),
    "custatevec": Library("custatevec", "1", needs="cublas cublasLt"),
    "cutensor": Library("cutensor", "2", "dll", dll_name="{name}.{}", needs="cublasLt"),
    "cutensorMg": Library("cutensor", "2", "dll", dll_name="{name}.{}", needs="cutensor cublasLt"),
    "cutensorMp": Library("cutensor", "2", needs="cutensor cublasLt cudart nccl"),
    "cutensornet": Library("cutensornet", "2", needs="cutensor cublas cusolver"),
    "mathdx": Library("mathdx", "0", "0", needs="nvrtc"),
    "nccl": Library("nccl", "2"),
    "nvpl_fftw": Library("nvpl", "0"),
    "nvshmem_host": Library("nvshmem", "3"),
    "cuda": Library("driver", "1", "dll", dll_name="nvcuda.{}"),
    "nvcudla": Library("driver", "so", so_name="lib{name}.{}"),
    "nvml": Library("driver", "1", "dll", so_name="libnvidia-ml.so.{}", dll_name="{name}.{}"),
}

# Folders to try before the usual ones.
_LINUX_FOLDERS = {"nvvm": ("nvvm/lib64",), "cupti": ("extras/CUPTI/lib64",)}
_WINDOWS_FOLDERS = {
    "nvvm": ("nvvm/bin/x64", "nvvm/bin"),
    "cupti": ("extras/CUPTI/lib/x64", "extras/CUPTI/lib/arm64", "extras/CUPTI/lib64"),
}


def is_available(name: str) -> bool:
    platform = _platform.current
    return not platform.windows or (LIBRARIES[name].dll is not None and (name != "cudla" or platform.arm))


def filenames(name: str) -> dict[str, int | None]:
    """The library's file names, best first, each with the CUDA major that it implies, if only one uses it."""
    library = LIBRARIES[name]
    windows = _platform.current.windows
    pattern, versions = (library.dll_name, library.dll or "") if windows else (library.so_name, library.so)
    files: dict[str, int | None] = {}
    for major in MAJORS:
        for version in (versions if isinstance(versions, str) else versions[major]).split():
            filename = pattern.format(version, name=name)
            files[filename] = None if filename in files else major
    return files


def library_target(name: str) -> Target:
    platform = _platform.current
    product = LIBRARIES[name].product
    if not platform.windows:
        folders = (*_LINUX_FOLDERS.get(name, ()), "lib64", "lib", *platform.in_targets("lib"))
        if name == "nccl":
            folders = ("lib", "lib64", "build/lib")  # NCCL_HOME may name a source tree.
        return Target(product, filenames(name), folders, loadable=True)

    from ._installs import cudnn_on_windows, dll_suits_this_python

    usual = ("bin/arm64", "bin") if platform.arm else ("bin/x64", "bin/x86_64", "bin")
    folders = (*_WINDOWS_FOLDERS.get(name, ()), *usual)
    installs = [("ProgramFiles", path) for path in cudnn_on_windows(folders)] if name == "cudnn" else []
    return Target(product, filenames(name), folders, loadable=True, installs=installs, usable=dll_suits_this_python)


SUPPORTED_NVIDIA_LIBNAMES = tuple(
    name for name, library in LIBRARIES.items() if library.product.in_toolkit and is_available(name)
)
