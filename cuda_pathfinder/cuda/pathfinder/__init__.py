"""Find and load CUDA libraries, headers and tools, from wheels, conda or a system toolkit.

An independent implementation of the API of NVIDIA's cuda-pathfinder. It is not NVIDIA's product.
"""

# Each name is imported on first use, so a program pays only for the kind of file that it looks for.
_MODULE_OF = {
    "BitcodeLibNotFoundError": "_errors",
    "DynamicLibNotAvailableError": "_errors",
    "DynamicLibNotFoundError": "_errors",
    "DynamicLibUnknownError": "_errors",
    "LoadedDL": "_results",
    "LocatedBitcodeLib": "_results",
    "LocatedHeaderDir": "_results",
    "LocatedStaticLib": "_results",
    "SUPPORTED_BINARY_UTILITIES": "_utilities",
    "SUPPORTED_BITCODE_LIBS": "_link_inputs",
    "SUPPORTED_HEADERS_CTK": "_header_folders",
    "SUPPORTED_NVIDIA_LIBNAMES": "_libraries",
    "SUPPORTED_STATIC_LIBS": "_link_inputs",
    "StaticLibNotFoundError": "_errors",
    "UnsupportedArchError": "_errors",
    "UnsupportedBinaryError": "_errors",
    "__version__": "_version",
    "find_bitcode_lib": "_link_inputs",
    "find_nvidia_binary_utility": "_utilities",
    "find_nvidia_header_directory": "_header_folders",
    "find_static_lib": "_link_inputs",
    "get_cuda_path_or_home": "_search",
    "load_nvidia_dynamic_lib": "_loading",
    "locate_bitcode_lib": "_link_inputs",
    "locate_nvidia_header_directory": "_header_folders",
    "locate_static_lib": "_link_inputs",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._errors import BitcodeLibNotFoundError as BitcodeLibNotFoundError
    from ._errors import DynamicLibNotAvailableError as DynamicLibNotAvailableError
    from ._errors import DynamicLibNotFoundError as DynamicLibNotFoundError
    from ._errors import DynamicLibUnknownError as DynamicLibUnknownError
    from ._errors import StaticLibNotFoundError as StaticLibNotFoundError
    from ._errors import UnsupportedArchError as UnsupportedArchError
    from ._errors import UnsupportedBinaryError as UnsupportedBinaryError
    from ._header_folders import SUPPORTED_HEADERS_CTK as SUPPORTED_HEADERS_CTK
    from ._header_folders import find_nvidia_header_directory as find_nvidia_header_directory
    from ._header_folders import locate_nvidia_header_directory as locate_nvidia_header_directory
    from ._libraries import SUPPORTED_NVIDIA_LIBNAMES as SUPPORTED_NVIDIA_LIBNAMES
    from ._link_inputs import SUPPORTED_BITCODE_LIBS as SUPPORTED_BITCODE_LIBS
    from ._link_inputs import SUPPORTED_STATIC_LIBS as SUPPORTED_STATIC_LIBS
    from ._link_inputs import find_bitcode_lib as find_bitcode_lib
    from ._link_inputs import find_static_lib as find_static_lib
    from ._link_inputs import locate_bitcode_lib as locate_bitcode_lib
    from ._link_inputs import locate_static_lib as locate_static_lib
    from ._loading import load_nvidia_dynamic_lib as load_nvidia_dynamic_lib
    from ._results import LoadedDL as LoadedDL
    from ._results import LocatedBitcodeLib as LocatedBitcodeLib
    from ._results import LocatedHeaderDir as LocatedHeaderDir
    from ._results import LocatedStaticLib as LocatedStaticLib
    from ._search import get_cuda_path_or_home as get_cuda_path_or_home
    from ._utilities import SUPPORTED_BINARY_UTILITIES as SUPPORTED_BINARY_UTILITIES
    from ._utilities import find_nvidia_binary_utility as find_nvidia_binary_utility
    from ._version import __version__ as __version__
else:
    __all__ = [name for name in _MODULE_OF if name != "__version__"]

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = __import__(_MODULE_OF[name], globals(), fromlist=[name], level=1)
        globals()[name] = value = getattr(module, name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_MODULE_OF} - {"TYPE_CHECKING"})
