"""The host, as a place for memory."""

from typing import ClassVar

from cuda.core._base.checks import number_of


class Host:
    """The CPU's memory, as a place for managed or virtual memory. Equal arguments give the same object.

    numa_id: one NUMA node. By default, any.
    is_numa_current: the node nearest whichever thread uses the object.

    Raises `ValueError` if both are given.
    """

    __slots__ = ("__weakref__", "_is_numa_current", "_numa_id")
    _numa_id: int | None
    _is_numa_current: bool
    _made: ClassVar[dict[tuple[int | None, bool], "Host"]] = {}

    def __new__(cls, numa_id: int | None = None, *, is_numa_current: bool = False) -> "Host":
        if numa_id is not None:
            numa_id = number_of(numa_id, "numa_id")
            if is_numa_current:
                raise ValueError("numa_id and is_numa_current are mutually exclusive")
        key = numa_id, bool(is_numa_current)
        if key in cls._made:
            return cls._made[key]
        host = super().__new__(cls)
        host._numa_id, host._is_numa_current = key
        return cls._made.setdefault(key, host)

    @classmethod
    def numa_current(cls) -> "Host":
        """The NUMA node nearest whichever thread uses it."""
        return cls(is_numa_current=True)

    @property
    def numa_id(self) -> int | None:
        """The NUMA node, or None if none was named."""
        return self._numa_id

    @property
    def is_numa_current(self) -> bool:
        """Whether it stands for the NUMA node nearest the calling thread."""
        return self._is_numa_current

    def __reduce__(self) -> tuple[object, ...]:
        return (Host.numa_current, ()) if self._is_numa_current else (Host, (self._numa_id,))

    def __repr__(self) -> str:
        if self._is_numa_current:
            return "Host.numa_current()"
        return "Host()" if self._numa_id is None else f"Host(numa_id={self._numa_id})"
