// Arrays, and the textures, surfaces and tensor maps that describe memory to a kernel.
#include "tasks.h"

struct Array : Object {
    static constexpr Kind kind = Kind::array;

    CUDA_ARRAY3D_DESCRIPTOR description{};
    Layout layout{};
    Ref<Region> region;
};

struct Mipmap : Object {
    static constexpr Kind kind = Kind::mipmap;

    std::vector<Ref<Array>> levels;
};

// A surface is one of these too.
struct Texture : Object {
    static constexpr Kind kind = Kind::texture;

    CUDA_RESOURCE_DESC resource{};
    CUDA_TEXTURE_DESC sampling{};
};

static size_t element_size(CUarray_format format, unsigned channels) {
    require(channels == 1 || channels == 2 || channels == 4);
    switch (format) {
        case CU_AD_FORMAT_UNSIGNED_INT8:
        case CU_AD_FORMAT_SIGNED_INT8: return channels;
        case CU_AD_FORMAT_UNSIGNED_INT16:
        case CU_AD_FORMAT_SIGNED_INT16:
        case CU_AD_FORMAT_HALF: return 2 * channels;
        case CU_AD_FORMAT_UNSIGNED_INT32:
        case CU_AD_FORMAT_SIGNED_INT32:
        case CU_AD_FORMAT_FLOAT: return 4 * channels;
        default: throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
}

static Ref<Array> new_array(const CUDA_ARRAY3D_DESCRIPTOR& description) {
    auto context = current_context();
    require(description.Width &&
            (description.Height || !description.Depth || description.Flags & CUDA_ARRAY3D_LAYERED));
    require(std::max({description.Width, description.Height, description.Depth}) <= 1 << 17);
    size_t pitch = description.Width * element_size(description.Format, description.NumChannels);
    size_t height = std::max<size_t>(description.Height, 1), depth = std::max<size_t>(description.Depth, 1);
    auto region = allocate(pitch * height * depth, Region::ARRAY, Place::device, context->device);
    auto array = make<Array>();
    array->belong_to(context);
    array->description = description;
    array->layout = {region->start, pitch, height, depth};
    array->region = region;
    return array;
}

static void destroy_array(Array& array) {
    close_region(*array.region);
    take_pages(*array.region);
    forget(array);
}

Layout layout_of_array(CUarray handle) { return get<Array>(handle)->layout; }

DRIVER(cuArray3DCreate_v2, FALLIBLE | UNSAFE, CUarray* out, const CUDA_ARRAY3D_DESCRIPTOR* description) {
    give(out, new_array(*description));
}

DRIVER(cuArray3DGetDescriptor_v2, PLAIN, CUDA_ARRAY3D_DESCRIPTOR* out, CUarray handle) {
    *out = get<Array>(handle)->description;
}

DRIVER(cuArrayDestroy, UNSAFE, CUarray handle) {
    auto array = get<Array>(handle);
    require(array->is_counted);
    wait_for_context(*array->context->root());
    destroy_array(*array);
}

DRIVER(cuMipmappedArrayCreate, FALLIBLE | UNSAFE, CUmipmappedArray* out, const CUDA_ARRAY3D_DESCRIPTOR* first,
       unsigned count) {
    std::vector<Ref<Array>> levels;
    CUDA_ARRAY3D_DESCRIPTOR level = *first;
    try {
        do {
            levels.push_back(new_array(level));
            levels.back()->is_counted = false;
            if (std::max({level.Width, level.Height, level.Depth}) == 1) break;
            for (size_t* extent : {&level.Width, &level.Height, &level.Depth})
                if (*extent > 1) *extent /= 2;
        } while (levels.size() < count);
    } catch (const Failure&) {
        for (auto& each : levels) destroy_array(*each);
        throw;
    }
    auto mipmap = make<Mipmap>();
    mipmap->belong_to(current_context());
    mipmap->levels = levels;
    give(out, mipmap);
}

DRIVER(cuMipmappedArrayGetLevel, PLAIN, CUarray* out, CUmipmappedArray handle, unsigned level) {
    auto mipmap = get<Mipmap>(handle);
    require(level < mipmap->levels.size());
    give(out, mipmap->levels[level]);
}

DRIVER(cuMipmappedArrayDestroy, UNSAFE, CUmipmappedArray handle) {
    auto mipmap = get<Mipmap>(handle);
    wait_for_context(*mipmap->context->root());
    for (auto& level : mipmap->levels) destroy_array(*level);
    forget(*mipmap);
}

static void check_resource(const CUDA_RESOURCE_DESC& resource, Moment moment) {
    auto& linear = resource.res.linear;
    auto& pitched = resource.res.pitch2D;
    if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
        get<Array>(resource.res.array.hArray);
    } else if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        get<Mipmap>(resource.res.mipmap.hMipmappedArray);
    } else if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
        require(is_simulated(linear.devPtr) && linear.devPtr % 512 == 0);
        check_memory(linear.devPtr, linear.sizeInBytes, moment);
    } else {
        require(is_simulated(pitched.devPtr) && pitched.devPtr % 512 == 0 && pitched.pitchInBytes % 32 == 0);
        require(pitched.width * element_size(pitched.format, pitched.numChannels) <= pitched.pitchInBytes);
        check_memory(pitched.devPtr, 0, moment);
    }
}

// A value that is no texture or surface passes.
void check_texture(uint64_t handle, Moment moment) {
    Kind kind = kind_of(handle);
    if (kind == Kind::texture || kind == Kind::surface) check_resource(get<Texture>(handle, kind)->resource, moment);
}

static Ref<Texture> new_texture(Kind kind, const CUDA_RESOURCE_DESC& resource) {
    auto context = current_context();
    check_resource(resource, Moment::call);
    auto texture = make<Texture>(kind);
    texture->belong_to(context);
    texture->resource = resource;
    return texture;
}

DRIVER(cuTexObjectCreate, FALLIBLE | UNSAFE, CUtexObject* out, const CUDA_RESOURCE_DESC* resource,
       const CUDA_TEXTURE_DESC* sampling, const CUDA_RESOURCE_VIEW_DESC*) {
    auto texture = new_texture(Kind::texture, *resource);
    texture->sampling = *sampling;
    give(out, texture);
}

// It waits for nothing.
DRIVER(cuTexObjectDestroy, UNSAFE, CUtexObject handle) { forget(*get<Texture>(handle)); }

DRIVER(cuTexObjectGetResourceDesc, PLAIN, CUDA_RESOURCE_DESC* out, CUtexObject handle) {
    *out = get<Texture>(handle)->resource;
}

DRIVER(cuTexObjectGetTextureDesc, PLAIN, CUDA_TEXTURE_DESC* out, CUtexObject handle) {
    *out = get<Texture>(handle)->sampling;
}

DRIVER(cuSurfObjectCreate, FALLIBLE | UNSAFE, CUsurfObject* out, const CUDA_RESOURCE_DESC* resource) {
    require(resource->resType == CU_RESOURCE_TYPE_ARRAY);
    require(get<Array>(resource->res.array.hArray)->description.Flags & CUDA_ARRAY3D_SURFACE_LDST);
    give(out, new_texture(Kind::surface, *resource));
}

DRIVER(cuSurfObjectDestroy, UNSAFE, CUsurfObject handle) { forget(*get<Texture>(handle, Kind::surface)); }

// As on a GPU, a tensor map starts with the address.
DRIVER(cuTensorMapReplaceAddress, PLAIN, void* map, uint64_t address) {
    require(address && address % 16 == 0);
    check_memory(address, 0, Moment::call);
    store(map, address);
}

static void encode_tensor_map(void* map, unsigned rank, uint64_t address, const cuuint64_t* extents,
                              const cuuint64_t* strides) {
    current_context();
    require(rank >= 1 && rank <= 5);
    for (unsigned axis = 0; axis < rank; axis++) require(extents[axis] && extents[axis] <= 1ull << 32);
    for (unsigned axis = 0; axis + 1 < rank; axis++) require(strides[axis] % 16 == 0 && strides[axis] < 1ull << 40);
    memset(map, 0, sizeof(CUtensorMap));
    api_cuTensorMapReplaceAddress::body(map, address);
}

DRIVER(cuTensorMapEncodeTiled, PLAIN, void* map, int, unsigned rank, uint64_t address, const cuuint64_t* extents,
       const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* steps) {
    encode_tensor_map(map, rank, address, extents, strides);
    for (unsigned axis = 0; axis < rank; axis++)
        require(box[axis] && box[axis] <= 256 && steps[axis] && steps[axis] <= 8);
}

DRIVER(cuTensorMapEncodeIm2col, PLAIN, void* map, int, unsigned rank, uint64_t address, const cuuint64_t* extents,
       const cuuint64_t* strides) {
    require(rank >= 3);
    encode_tensor_map(map, rank, address, extents, strides);
}
