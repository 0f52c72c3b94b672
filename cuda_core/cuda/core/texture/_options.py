"""The options of arrays and textures. Wherever one is taken, so is a dict of its fields."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar

from numpy.typing import DTypeLike

from cuda.core._base import checks, driver
from cuda.core.texture._formats import DRIVER_FORMATS, read_channels, read_format
from cuda.core.typing import AddressModeType, ArrayFormatType, FilterModeType, ReadModeType

_Mode = TypeVar("_Mode", bound=StrEnum)

_ADDRESS_MODES = {mode: driver.AddressMode[mode.name] for mode in AddressModeType}
_FILTER_MODES = {mode: driver.FilterMode[mode.name] for mode in FilterModeType}


def _read_mode(value: Any, kind: type[_Mode], name: str) -> _Mode:
    if type(value) is kind:
        return value
    try:
        return kind(value)
    except ValueError:
        raise ValueError(f"{name} must be a {kind.__name__} or one of {', '.join(kind)}, not {value!r}") from None


def _read_shape(shape: object) -> tuple[int, ...]:
    extents = checks.sequence(shape, "shape")
    if not 1 <= len(extents) <= 3:
        raise ValueError(f"shape rank must be 1, 2, or 3, not {len(extents)}")
    return checks.integers(extents, "shape", len(extents), 1)


@dataclass
class _Texels:
    shape: tuple[int, ...]
    format: ArrayFormatType | DTypeLike
    num_channels: int

    def __post_init__(self) -> None:
        self.shape = _read_shape(self.shape)
        self.format = read_format(self.format)
        self.num_channels = read_channels(self.num_channels)


@dataclass
class OpaqueArrayOptions(_Texels):
    """Options for `Device.create_opaque_array`.

    shape: `(width[, height[, depth]])`, the reverse of NumPy's order.
    format: the type of each channel, as an `ArrayFormatType`, its name or a dtype.
    num_channels: 1, 2 or 4.
    is_surface_load_store: lets surfaces be made of the array.

    Raises `ValueError` for any other shape, format or number of channels.
    """

    is_surface_load_store: bool = False


@dataclass
class MipmappedArrayOptions(_Texels):
    """Options for `Device.create_mipmapped_array`.

    `format`, `num_channels`, `is_surface_load_store` and the errors are as in `OpaqueArrayOptions`.

    shape: that of level 0, as `(width[, height[, depth]])`. Each further level halves it.
    num_levels: how many levels. They stop at the one that is a single texel.
    """

    num_levels: int
    is_surface_load_store: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.num_levels = checks.integer(self.num_levels, "num_levels", 1)


@dataclass
class TextureObjectOptions:
    """How a texture samples.

    address_mode: what a coordinate outside the texture gives. It may be given per axis, and its last entry then serves
        the other axes.
    filter_mode: "point" takes the nearest texel, and "linear" interpolates.
    read_mode: whether integers are read as they are, or scaled to floats.
    normalized_coords: makes coordinates run from 0 to 1, instead of counting texels.
    srgb: converts from sRGB to linear as texels are read.
    disable_trilinear_optimization: forbids approximations when filtering between levels.
    seamless_cubemap: filters across the faces of a cube map.
    max_anisotropy: the limit on the ratio of anisotropic filtering.
    mipmap_filter_mode: as `filter_mode`, between levels.
    mipmap_level_bias: is added to the level that a read selects.
    min_mipmap_level_clamp: the lowest level that is read.
    max_mipmap_level_clamp: the highest level that is read. The default allows only level 0.
    border_color: the four channels that the address mode "border" gives. By default, zeros.

    Raises `ValueError` for an unknown filter or read mode.
    """

    address_mode: AddressModeType | str | tuple[AddressModeType | str, ...] = AddressModeType.CLAMP
    filter_mode: FilterModeType | str = FilterModeType.POINT
    read_mode: ReadModeType | str = ReadModeType.ELEMENT_TYPE
    normalized_coords: bool = False
    srgb: bool = False
    disable_trilinear_optimization: bool = False
    seamless_cubemap: bool = False
    max_anisotropy: int = 0
    mipmap_filter_mode: FilterModeType | str = FilterModeType.POINT
    mipmap_level_bias: float = 0.0
    min_mipmap_level_clamp: float = 0.0
    max_mipmap_level_clamp: float = 0.0
    border_color: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        self.filter_mode = _read_mode(self.filter_mode, FilterModeType, "filter_mode")
        self.read_mode = _read_mode(self.read_mode, ReadModeType, "read_mode")
        self.mipmap_filter_mode = _read_mode(self.mipmap_filter_mode, FilterModeType, "mipmap_filter_mode")


def describe_array(options: OpaqueArrayOptions | MipmappedArrayOptions) -> driver.Array3dDescriptor_v2:
    description = driver.Array3dDescriptor_v2()
    description.width, description.height, description.depth = (*_read_shape(options.shape), 0, 0)[:3]
    description.format = DRIVER_FORMATS[read_format(options.format)]
    description.num_channels = read_channels(options.num_channels)
    description.flags_ = driver.CUDA_ARRAY3D_SURFACE_LDST if options.is_surface_load_store else 0
    return description


def _address_modes(address_mode: object) -> list[driver.AddressMode]:
    given = (address_mode,) if isinstance(address_mode, str) else checks.sequence(address_mode, "address_mode")
    if not 1 <= len(given) <= 3:
        raise ValueError(f"address_mode must have 1-3 entries, not {len(given)}")
    modes = [_read_mode(mode, AddressModeType, "address_mode") for mode in (*given, given[-1], given[-1])[:3]]
    return [_ADDRESS_MODES[mode] for mode in modes]


def _filter_mode(mode: object, name: str) -> driver.FilterMode:
    return _FILTER_MODES[_read_mode(mode, FilterModeType, name)]


def describe_sampling(options: TextureObjectOptions) -> driver.TextureDesc_v1:
    switches = {
        driver.TexRefFlags.READ_AS_INTEGER: _read_mode(options.read_mode, ReadModeType, "read_mode") == "element_type",
        driver.TexRefFlags.NORMALIZED_COORDINATES: options.normalized_coords,
        driver.TexRefFlags.SRGB: options.srgb,
        driver.TexRefFlags.DISABLE_TRILINEAR_OPTIMIZATION: options.disable_trilinear_optimization,
        driver.TexRefFlags.SEAMLESS_CUBEMAP: options.seamless_cubemap,
    }
    sampling = driver.TextureDesc_v1()
    sampling.flags_ = sum(flag for flag, is_on in switches.items() if is_on)
    sampling.address_mode = _address_modes(options.address_mode)
    sampling.filter_mode = _filter_mode(options.filter_mode, "filter_mode")
    sampling.mipmap_filter_mode = _filter_mode(options.mipmap_filter_mode, "mipmap_filter_mode")
    sampling.max_anisotropy = checks.integer(options.max_anisotropy, "max_anisotropy", 0)
    sampling.mipmap_level_bias = options.mipmap_level_bias
    sampling.min_mipmap_level_clamp = options.min_mipmap_level_clamp
    sampling.max_mipmap_level_clamp = options.max_mipmap_level_clamp
    if options.border_color is not None:
        color = checks.sequence(options.border_color, "border_color")
        if len(color) != 4:
            raise ValueError(f"border_color must have 4 elements, not {len(color)}")
        sampling.border_color = [float(channel) for channel in color]
    return sampling
