// There is no OpenGL. Any name can be registered, and a buffer maps to a page of new memory. An image cannot be mapped.
#include "memory.h"

struct Graphics : Object {
    static constexpr Kind kind = Kind::graphics_resource;

    bool is_image = false;
    Ref<Region> mapping;
};

static void register_object(CUgraphicsResource* out, bool is_image) {
    auto context = current_context();
    auto resource = make<Graphics>();
    resource->belong_to(context);
    resource->is_image = is_image;
    give(out, resource);
}

static void unmap(Graphics& resource) {
    close_region(*resource.mapping);
    take_pages(*resource.mapping);
    resource.mapping = nullptr;
}

DRIVER(cuGraphicsGLRegisterBuffer, FALLIBLE, CUgraphicsResource* out, unsigned, unsigned) {
    register_object(out, false);
}

DRIVER(cuGraphicsGLRegisterImage, FALLIBLE, CUgraphicsResource* out, unsigned, unsigned, unsigned) {
    register_object(out, true);
}

DRIVER(cuGraphicsMapResources, FALLIBLE, unsigned count, CUgraphicsResource* handles, CUstream) {
    require(count == 1, CUDA_ERROR_NOT_SUPPORTED);
    auto resource = get<Graphics>(*handles);
    require(!resource->is_image, CUDA_ERROR_NOT_SUPPORTED);
    require(!resource->mapping, CUDA_ERROR_ALREADY_MAPPED);
    resource->mapping = allocate(PAGE, Region::ARRAY, Place::device, resource->context->device);
}

DRIVER(cuGraphicsResourceGetMappedPointer_v2, PLAIN, CUdeviceptr* out, size_t* size, CUgraphicsResource handle) {
    auto mapping = get<Graphics>(handle)->mapping;
    require(bool(mapping), CUDA_ERROR_NOT_MAPPED);
    *out = mapping->start;
    *size = mapping->size;
}

DRIVER(cuGraphicsUnmapResources, PLAIN, unsigned count, CUgraphicsResource* handles, CUstream) {
    require(count == 1, CUDA_ERROR_NOT_SUPPORTED);
    auto resource = get<Graphics>(*handles);
    require(bool(resource->mapping), CUDA_ERROR_NOT_MAPPED);
    wait_for_context(*resource->context);
    unmap(*resource);
}

DRIVER(cuGraphicsUnregisterResource, PLAIN, CUgraphicsResource handle) {
    auto resource = get<Graphics>(handle);
    if (resource->mapping) unmap(*resource);
    forget(*resource);
}
