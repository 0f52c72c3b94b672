cdef (size_t, size_t) block_of(size_t array) noexcept:
    """The bytes in the smallest piece of an array that can be copied, and how many elements wide and high that is.

    With no array, and for planes of several sizes, it is one byte."""
    cdef cy.cudaChannelFormatDesc channels
    cdef cy.cudaError_t status
    if not array:
        return 1, 1
    memset(&channels, 0, sizeof(channels))
    if table._cudaArrayGetInfo == NULL:
        require(&table._cudaArrayGetInfo)
    with nogil:
        status = table._cudaArrayGetInfo(&channels, NULL, NULL, <cy.cudaArray_t>array)
    cdef cy.cudaChannelFormatKind kind = channels.f
    if status or kind == cy.cudaChannelFormatKindNV12 or kind > cy.cudaChannelFormatKindUnsignedNormalized1010102:
        return 1, 1
    if kind in (
        cy.cudaChannelFormatKindUnsignedBlockCompressed1,
        cy.cudaChannelFormatKindUnsignedBlockCompressed1SRGB,
        cy.cudaChannelFormatKindUnsignedBlockCompressed4,
        cy.cudaChannelFormatKindSignedBlockCompressed4,
    ):
        return 8, 4
    if cy.cudaChannelFormatKindUnsignedBlockCompressed2 <= kind <= cy.cudaChannelFormatKindUnsignedBlockCompressed7SRGB:
        return 16, 4
    return max(1, (channels.x + channels.y + channels.z + channels.w) // 8), 1


cdef size_t row_bytes "row_bytes"(size_t array, size_t width) noexcept:
    size, side = block_of(array)
    return size_multiply(size_ceil_div(width, side), size)


cdef size_t row_count "row_count"(size_t array, size_t height) noexcept:
    return size_ceil_div(height, block_of(array)[1])
