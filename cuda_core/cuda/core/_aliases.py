"""Modules that exist only because a client or a pickle names them. The code lives with its subject."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
else:
    ModuleSpec = type(__spec__)  # Importing it would slow `import cuda.core`.

_PACKAGE = "cuda.core."

# Each alias, and the modules in which its names are looked for. A package's alias also serves the modules in it.
# Pickles name these, as the homes of classes and functions.
HOMES = {
    "_compile.one_step": ("_everyday.kernels",),
    "_context": ("_objects.context",),
    "_device": ("_objects.device",),
    "_device_properties": ("_objects.device_properties",),
    "_event": ("_objects.event",),
    "_exchange": ("_objects.exchange",),
    "_graphics": ("_features.graphics",),
    "_host": ("_objects.host",),
    "_ipc": ("_features.ipc",),
    "_launch": ("_objects.launch",),
    "_memory": ("_objects.memory",),
    "_memory.virtual": ("_features.virtual_memory",),
    "_memoryview": ("_objects.exchange.view",),
    "_module": ("_compile.object_code",),
    "_options": ("_objects.options",),
    "_partition": ("_features.partition",),
    "_pickling": ("_base.pickling",),
    "_records": ("_objects.records",),
    "_stream": ("_objects.stream",),
    "_tensor_map": ("_features.tensor_map",),
    "_utils": ("_base",),
    "_utils.cuda_utils": ("_base.errors", "_objects.records"),
}

# NVIDIA's private names that other projects use: the module, the names in it, where they live, and who needs them.
FOR_CLIENTS = (
    ("_context", "Context._handle", "_objects.context", "cuda-stf"),
    ("_context", "ContextOptions", "_features.partition.contexts", "cuda-stf"),
    ("_device", "ComputeCapability", "_objects.records", "cubie"),
    ("_device_resources", "SMResourceOptions", "_features.partition", "cuda-stf"),
    ("_dlpack", "", "_objects.exchange.dlpack", "nvshmem4py"),
    ("_kernel_arg_handler", "ParamHolder", "_objects.launch.arguments", "cuda-stf"),
    ("_memoryview", "StridedMemoryView StridedMemoryView._layout", "_objects.exchange.view", "numba-cuda"),
    ("_module", "ObjectCode", "_compile.object_code", "numba-cuda"),
    ("_module", "Kernel._handle", "_objects.launch.kernel", "cuda-stf"),
    (
        "_tensor_map",
        "TensorMapDataType TensorMapInterleave TensorMapL2Promotion TensorMapOOBFill TensorMapSwizzle",
        "_features.tensor_map",
        "All users of tensor maps",
    ),
    ("_utils.cuda_utils", "CUDAError NVRTCError handle_return", "_base.errors", "numba-cuda, nvmath-python"),
    ("_utils.cuda_utils", "ComputeCapability", "_objects.records", "numba-cuda"),
)


def _homes_of(alias: str) -> tuple[str, ...]:
    if homes := HOMES.get(alias, ()) + tuple(home for module, _, home, _ in FOR_CLIENTS if module == alias):
        return homes
    parent, _, leaf = alias.rpartition(".")
    return tuple(f"{home}.{leaf}" for home in _homes_of(parent)[:1]) if parent else ()


def _import_home(home: str) -> "ModuleType":
    return __import__(_PACKAGE + home, fromlist=["__name__"])


class AliasImporter:
    """It comes last in `sys.meta_path`, so it is asked only for what no file supplies."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if not name.startswith(_PACKAGE) or not _homes_of(name.removeprefix(_PACKAGE)):
            return None
        return ModuleSpec(name, cls, is_package=True)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: "ModuleSpec") -> None:
        return None

    @staticmethod
    def exec_module(module: "ModuleType") -> None:
        homes = _homes_of(module.__name__.removeprefix(_PACKAGE))
        _import_home(homes[0])  # It fails if the package has no such module.

        def load(name: str) -> object:
            # Tools ask every module for names such as `__wrapped__`, which must not import anything.
            if name == "__all__" or not name.startswith("__"):
                for source in map(_import_home, homes):
                    if hasattr(source, name):
                        return vars(module).setdefault(name, getattr(source, name))
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}", name=name)

        vars(module)["__getattr__"] = load
