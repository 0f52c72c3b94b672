"""Says which memory a texture or a surface is made of."""

from typing import Self

from numpy.typing import DTypeLike

from cuda.core._base import checks, driver
from cuda.core._base.ownership import resource_of
from cuda.core._objects.memory.buffer import Buffer
from cuda.core.texture._arrays import MipmappedArray, OpaqueArray
from cuda.core.texture._formats import DRIVER_FORMATS, read_channels, read_format, texel_bytes
from cuda.core.typing import ArrayFormatType


class ResourceDescriptor:
    """The memory of a texture or a surface: an array, or a buffer with a format. Make one with a `from_` method.

    A property that does not apply to its `kind` is None.
    """

    _kind: str
    _source: OpaqueArray | MipmappedArray | Buffer
    _description: driver.ResourceDesc_v1
    _format: ArrayFormatType | None = None
    _num_channels: int | None = None
    _size_bytes: int | None = None
    _width: int | None = None
    _height: int | None = None
    _pitch_bytes: int | None = None

    def __init__(self) -> None:
        raise RuntimeError("ResourceDescriptor cannot be made directly: use one of its from_* methods")

    @classmethod
    def _of(cls, kind: str, source: OpaqueArray | MipmappedArray | Buffer) -> Self:
        resource_of(source)
        self = cls.__new__(cls)
        self._kind, self._source, self._description = kind, source, driver.ResourceDesc_v1()
        self._description.res_type = driver.ResourceType[kind.upper()]
        return self

    @classmethod
    def _of_buffer(cls, kind: str, buffer: Buffer, format: object, num_channels: int) -> tuple[Self, int]:
        """Also return the size of a texel."""
        self = cls._of(kind, checks.instance(buffer, Buffer, "buffer"))
        self._format, self._num_channels = read_format(format), read_channels(num_channels)
        memory = self._description.res.linear if kind == "linear" else self._description.res.pitch2d
        memory.dev_ptr = buffer.handle
        memory.format, memory.num_channels = DRIVER_FORMATS[self._format], self._num_channels
        return self, texel_bytes(self._format, self._num_channels)

    @classmethod
    def from_opaque_array(cls, array: OpaqueArray) -> Self:
        """Describe `array`. This is the only kind that surfaces take."""
        self = cls._of("array", checks.instance(array, OpaqueArray, "array"))
        self._description.res.array.h_array = array.handle
        return self

    @classmethod
    def from_mipmapped_array(cls, mipmapped_array: MipmappedArray) -> Self:
        """Describe all levels of `mipmapped_array`."""
        self = cls._of("mipmapped_array", checks.instance(mipmapped_array, MipmappedArray, "mipmapped_array"))
        self._description.res.mipmap.h_mipmapped_array = mipmapped_array.handle
        return self

    @classmethod
    def from_linear(
        cls, buffer: Buffer, *, format: ArrayFormatType | DTypeLike, num_channels: int, size_bytes: int | None = None
    ) -> Self:
        """Describe `buffer`, or its first `size_bytes`, as texels for `tex1Dfetch`. They are not filtered.

        format: the type of each channel, as an `ArrayFormatType`, its name or a dtype.
        num_channels: 1, 2 or 4.

        Raises `ValueError` for any other format or number, or a size that is not whole texels or exceeds the buffer.
        """
        self, texel = cls._of_buffer("linear", buffer, format, num_channels)
        size = checks.integer(buffer.size if size_bytes is None else size_bytes, "size_bytes", 0)
        if size > buffer.size:
            raise ValueError(f"size_bytes ({size}) exceeds buffer.size ({buffer.size})")
        if size == 0 or size % texel:
            raise ValueError(f"size_bytes ({size}) must be a positive multiple of a texel's {texel} bytes")
        self._size_bytes = self._description.res.linear.size_in_bytes = size
        return self

    @classmethod
    def from_pitch2d(
        cls,
        buffer: Buffer,
        *,
        format: ArrayFormatType | DTypeLike,
        num_channels: int,
        width: int,
        height: int,
        pitch_bytes: int,
    ) -> Self:
        """Describe `buffer` as `height` rows of `width` texels, which start `pitch_bytes` apart.

        `format` and `num_channels` are as in `from_linear`.

        Raises `ValueError` if a row is longer than the pitch, or the rows exceed the buffer.
        """
        self, texel = cls._of_buffer("pitch2d", buffer, format, num_channels)
        image = self._description.res.pitch2d
        self._width = image.width = checks.integer(width, "width", 1)
        self._height = image.height = checks.integer(height, "height", 1)
        self._pitch_bytes = image.pitch_in_bytes = checks.integer(pitch_bytes, "pitch_bytes", image.width * texel)
        if (size := image.pitch_in_bytes * image.height) > buffer.size:
            raise ValueError(f"pitch_bytes * height ({size}) exceeds buffer.size ({buffer.size})")
        return self

    @property
    def kind(self) -> str:
        """One of "array", "mipmapped_array", "linear" and "pitch2d"."""
        return self._kind

    @property
    def source(self) -> OpaqueArray | MipmappedArray | Buffer:
        """The array or the buffer."""
        return self._source

    @property
    def format(self) -> ArrayFormatType | None:
        """The type of each channel in a buffer."""
        return self._format

    @property
    def num_channels(self) -> int | None:
        """The channels in a buffer's texel."""
        return self._num_channels

    @property
    def size_bytes(self) -> int | None:
        """How much of a linear buffer is used."""
        return self._size_bytes

    @property
    def width(self) -> int | None:
        """The texels in a row of a pitched buffer."""
        return self._width

    @property
    def height(self) -> int | None:
        """The rows in a pitched buffer."""
        return self._height

    @property
    def pitch_bytes(self) -> int | None:
        """The distance between those rows."""
        return self._pitch_bytes

    def __repr__(self) -> str:
        fields = {"kind": repr(self.kind), "format": self.format and self.format.name}
        fields |= {
            name: getattr(self, name) for name in ("num_channels", "size_bytes", "width", "height", "pitch_bytes")
        }
        return f"ResourceDescriptor({', '.join(f'{name}={value}' for name, value in fields.items() if value)})"
