"""Physical memory, reserved addresses, and the mappings between them. Each goes when nothing uses it any more."""

from collections.abc import Sequence
from dataclasses import dataclass

from cuda.bindings import driver
from cuda.core._memory.backing import release_with
from cuda.core._memory.virtual.options import Recipe
from cuda.core._resource import Resource
from cuda.core._utils.cuda_utils import handle_return


def _release_memory(handle: int) -> None:
    handle_return(driver.cuMemRelease(handle))


def _free_addresses(address: int, size: int) -> None:
    handle_return(driver.cuMemAddressFree(address, size))


def _unmap(address: int, size: int) -> None:
    handle_return(driver.cuMemUnmap(address, size))


class Chunk:
    """Owns one physical allocation. Wherever it is mapped, it has the same access."""

    def __init__(self, handle: int, size: int, recipe: Recipe, is_imported: bool = False) -> None:
        self.owner = release_with(_release_memory, handle)
        self.handle, self.size, self.access, self.is_imported = handle, size, recipe.access, is_imported


def create_chunk(size: int, recipe: Recipe) -> Chunk:
    try:
        return Chunk(int(handle_return(driver.cuMemCreate(size, recipe.properties, 0))), size, recipe)
    except Exception as error:
        if recipe.handle_type == "fabric":
            error.add_note("Fabric handles need an NVLink fabric, and a channel in /dev/nvidia-caps-imex-channels.")
        raise


@dataclass(frozen=True)
class Range:
    """Chunks that are mapped end to end. Ranges share chunks and mappings with those that they grew from."""

    address: int = 0
    chunks: tuple[Chunk, ...] = ()
    mappings: tuple[Resource, ...] = ()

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
        handle_return(driver.cuMemMap(address, chunk.size, 0, chunk.handle, 0))
        mappings.append(release_with(_unmap, address, chunk.size, needs=(reservation, chunk.owner)))
        if chunk.access:
            handle_return(driver.cuMemSetAccess(address, chunk.size, chunk.access, len(chunk.access)))
        address += chunk.size
    return tuple(mappings)


def map_range(chunks: Sequence[Chunk], recipe: Recipe) -> Range:
    if not chunks:
        return Range()
    size, alignment = sum(chunk.size for chunk in chunks), max(recipe.alignment, recipe.granularity())
    address = int(handle_return(driver.cuMemAddressReserve(size, alignment, recipe.hint, 0)))
    return Range(address, tuple(chunks), _map_chunks(chunks, address, release_with(_free_addresses, address, size)))


def _reserve_at(address: int, size: int) -> Resource | None:
    status, granted = driver.cuMemAddressReserve(size, 0, address, 0)
    if status:
        return None
    # The address is only a hint: if it is taken, the driver reserves another.
    reservation = release_with(_free_addresses, int(granted), size)
    return reservation if int(granted) == address else None


def extend_range(old: Range, chunk: Chunk, recipe: Recipe) -> Range:
    """In place if the addresses that follow are free. Otherwise all of the memory is mapped again, elsewhere."""
    chunks, end = (*old.chunks, chunk), old.address + old.size
    if old.chunks and (reservation := _reserve_at(end, chunk.size)):
        return Range(old.address, chunks, old.mappings + _map_chunks([chunk], end, reservation))
    return map_range(chunks, recipe)
