"""Physical memory, reserved addresses, and the mappings between them. Each goes when nothing uses it any more."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from cuda.core._base import driver
from cuda.core._base.errors import CUDAError
from cuda.core._base.out_of_memory import allocate_with
from cuda.core._base.ownership import Resource, own
from cuda.core._features.virtual_memory.options import Recipe

# Addresses cost nothing, and the driver seldom has those after a buffer free. So each gets room to grow from the start.
_LEAST_ROOM = 1 << 30
_ROOM_FACTOR = 4


class Chunk:
    """Owns one physical allocation. Wherever it is mapped, it has the same access."""

    def __init__(self, handle: int, size: int, recipe: Recipe, is_imported: bool = False) -> None:
        self.owner = own(driver.mem_release, handle)
        self.handle, self.size, self.access, self.is_imported = handle, size, recipe.access, is_imported


def create_chunk(size: int, recipe: Recipe) -> Chunk:
    try:
        return Chunk(allocate_with(driver.mem_create, size, recipe.properties, 0), size, recipe)
    except Exception as error:
        if recipe.handle_type == "fabric":
            error.add_note("Fabric handles need an NVLink fabric, and a channel in /dev/nvidia-caps-imex-channels.")
        raise


class Reservation:
    """Owns a run of addresses."""

    def __init__(self, address: int, size: int) -> None:
        self.owner = own(driver.mem_address_free, address, size)
        self.address, self.end = address, address + size
        self._claims: dict[int, object] = {}

    def claim(self, address: int, size: int) -> Resource | None:
        """Only one buffer at a time can grow from a given address. It may for as long as it keeps the result."""
        token = object()
        if address + size > self.end or self._claims.setdefault(address, token) is not token:
            return None
        return own(self._claims.pop, address, None, needs=self.owner)


@dataclass(frozen=True)
class Range:
    """Chunks that are mapped end to end. Ranges share chunks and mappings with those that they grew from."""

    address: int = 0
    chunks: tuple[Chunk, ...] = ()
    mappings: tuple[Resource, ...] = ()
    last_reservation: Reservation | None = None

    @property
    def size(self) -> int:
        return sum(chunk.size for chunk in self.chunks)

    @property
    def is_mapped(self) -> bool:
        """As `Buffer.is_mapped` means it: some of the memory is another process's."""
        return any(chunk.is_imported for chunk in self.chunks)


def _map_chunks(chunks: Sequence[Chunk], address: int, reservation: Resource) -> tuple[Resource, ...]:
    mappings = []
    for chunk in chunks:
        driver.mem_map(address, chunk.size, 0, chunk.handle, 0)
        mappings.append(own(driver.mem_unmap, address, chunk.size, needs=(reservation, chunk.owner)))
        if chunk.access:
            driver.mem_set_access(address, chunk.size, chunk.access, len(chunk.access))
        address += chunk.size
    return tuple(mappings)


def _reserve(size: int, recipe: Recipe) -> Reservation:
    alignment = max(recipe.alignment, recipe.granularity())
    # Whoever gives a hint lays the addresses out, and may want the next ones for something else.
    if not recipe.hint:
        room = max(_LEAST_ROOM, _ROOM_FACTOR * size)
        with suppress(CUDAError):
            return Reservation(driver.mem_address_reserve(room, alignment, 0, 0), room)
    return Reservation(driver.mem_address_reserve(size, alignment, recipe.hint, 0), size)


def map_range(chunks: Sequence[Chunk], recipe: Recipe) -> Range:
    if not chunks:
        return Range()
    reservation = _reserve(sum(chunk.size for chunk in chunks), recipe)
    mappings = _map_chunks(chunks, reservation.address, reservation.owner)
    return Range(reservation.address, tuple(chunks), mappings, reservation)


def _reserve_at(address: int, size: int) -> Reservation | None:
    try:
        granted = driver.mem_address_reserve(size, 0, address, 0)
    except CUDAError:
        return None
    # The address is only a hint: if it is taken, the driver reserves another.
    reservation = Reservation(granted, size)
    return reservation if reservation.address == address else None


def extend_range(old: Range, chunk: Chunk, recipe: Recipe) -> Range:
    """In place if the addresses that follow are free. Otherwise all of the memory is mapped again, elsewhere."""
    chunks, end, reservation = (*old.chunks, chunk), old.address + old.size, old.last_reservation
    if reservation and reservation.end == end:
        reservation = _reserve_at(end, chunk.size)
    if reservation and (claim := reservation.claim(end, chunk.size)):
        return Range(old.address, chunks, old.mappings + _map_chunks([chunk], end, claim), reservation)
    return map_range(chunks, recipe)
