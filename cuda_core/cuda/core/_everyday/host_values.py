"""Host data on its way to typed device memory."""

from typing import Any

import numpy
from numpy.typing import NDArray

from cuda.core._base.checks import integer
from cuda.core._objects.exchange.dtypes import from_name


def as_dtype(dtype: Any) -> numpy.dtype[Any]:
    """Also takes PyTorch's dtypes, and the names of those of ml_dtypes."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    found = from_name(dtype) if isinstance(dtype, str) else numpy.dtype(dtype)
    if found.hasobject or found.kind in "UT" or found.subdtype or not found.itemsize:
        raise TypeError(f"dtype must describe numbers or records of them, not {found}")
    return found if found.isnative else found.newbyteorder("=")


def converted(value: Any, dtype: numpy.dtype[Any], shape: tuple[int, ...] | None, name: str) -> NDArray[Any]:
    """`value` as an array of this dtype and shape. Reals may be rounded, and nothing else may change."""
    given = numpy.asarray(value) if hasattr(value, "__array__") else _from_python(value, dtype, name)
    if shape is not None and given.ndim and given.shape != shape:
        raise ValueError(f"{name} has the shape {given.shape}, where {shape} is needed")
    result = given if given.dtype == dtype else _cast(given, dtype, name)
    return result if shape is None or result.shape == shape else numpy.broadcast_to(result, shape)


def _from_python(value: Any, dtype: numpy.dtype[Any], name: str) -> NDArray[Any]:
    """Left to itself, NumPy would make floats of large integers, and cut the fields of records."""
    if dtype.names:
        loose = numpy.asarray(value, [(field, object, dtype[field].shape) for field in dtype.names])
        records = numpy.zeros(loose.shape, dtype)
        for field in dtype.names:
            records[field] = converted(loose[field].tolist(), dtype[field].base, None, name)
        return records
    given = numpy.asarray(value)
    if dtype.kind not in "iu" or given.dtype.kind not in "fO":
        return given
    limits, exact = numpy.iinfo(dtype), numpy.asarray(value, object)
    numbers = [integer(item, f"each number in {name}", limits.min, limits.max) for item in exact.flat]
    return numpy.array(numbers, dtype).reshape(exact.shape)


def _cast(given: NDArray[Any], dtype: numpy.dtype[Any], name: str) -> NDArray[Any]:
    if given.dtype.newbyteorder("=") == dtype:
        return given.astype(dtype)
    # The types of ml_dtypes are "user-defined", and are all real.
    source, target = ("f" if each.isbuiltin == 2 and not each.names else each.kind for each in (given.dtype, dtype))
    if source not in "biufc" or target not in "biufc" or (source == "c" and target != "c"):
        raise TypeError(f"{name} is {given.dtype}, which cannot be converted to {dtype}")
    with numpy.errstate(all="ignore"):
        result = given.astype(dtype)
        if target in "biu":
            is_lost = (result.astype(given.dtype) != given) | ((result < 0) != (given < 0))
        else:
            is_lost = (numpy.isfinite(given) & ~numpy.isfinite(result)) | (numpy.isinf(given) & numpy.isnan(result))
    if is_lost.any():
        raise ValueError(f"{name} holds {given[is_lost].flat[0]}, which does not fit {dtype}")
    return result
