// The devices, which resemble an H100. There are four, of which 1 and 2 can reach the others' memory.
#include "contexts.h"
#include "graphs.h"
#include "memory.h"

int device_count() {
    static const int count = [] {
        const char* visible = getenv("CUDA_VISIBLE_DEVICES");
        if (!visible) return 4;
        if (*visible < '0' || *visible > '9') return 0;
        return std::min(4, 1 + int(std::count(visible, visible + strlen(visible), ',')));
    }();
    return count;
}

int driver_version() {
    static const int version = setting("CUDA_CORE_TEST_DRIVER_VERSION", std::max(CUDA_VERSION, 13000));
    return version;
}

void check_device(int device) { require(device >= 0 && device < device_count(), CUDA_ERROR_INVALID_DEVICE); }

bool can_access_peer(int device, int peer) { return device != peer && (device == 1 || device == 2); }

int device_attribute(int attribute, int device) {
#define IS(name) case CU_DEVICE_ATTRIBUTE_##name:
    switch (attribute) {
        IS(COMPUTE_CAPABILITY_MAJOR) return ARCHITECTURE / 10;
        IS(COMPUTE_CAPABILITY_MINOR) return ARCHITECTURE % 10;
        IS(MULTIPROCESSOR_COUNT) return MULTIPROCESSORS;
        IS(PCI_BUS_ID) return device + 1;
        IS(WARP_SIZE) IS(MAX_BLOCKS_PER_MULTIPROCESSOR) IS(TEXTURE_PITCH_ALIGNMENT) return 32;
        IS(MAX_BLOCK_DIM_Z) return 64;
        IS(TEXTURE_ALIGNMENT) IS(SURFACE_ALIGNMENT) return 512;
        IS(MAX_THREADS_PER_BLOCK) IS(MAX_BLOCK_DIM_X) IS(MAX_BLOCK_DIM_Y) return 1024;
        IS(MAX_THREADS_PER_MULTIPROCESSOR) return 2048;
        IS(MAX_GRID_DIM_X) IS(MAX_PITCH) return INT32_MAX;
        IS(MAX_GRID_DIM_Y) IS(MAX_GRID_DIM_Z) return 65535;
        IS(MAX_SHARED_MEMORY_PER_BLOCK) return 48 << 10;
        IS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) return 227 << 10;
        IS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) return 228 << 10;
        IS(TOTAL_CONSTANT_MEMORY) IS(MAX_REGISTERS_PER_BLOCK) IS(MAX_REGISTERS_PER_MULTIPROCESSOR) return 1 << 16;
        IS(CLOCK_RATE) IS(MEMORY_CLOCK_RATE) return 2'000'000;
        IS(L2_CACHE_SIZE) return 4096;  // Small, so that a benchmark evicts it quickly.
        IS(MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH) return 1 << 15;
        IS(MAXIMUM_TEXTURE1D_LINEAR_WIDTH) return 1 << 28;
        IS(MAXIMUM_TEXTURE2D_LINEAR_PITCH) return (1 << 21) - 32;
        IS(MEMPOOL_SUPPORTED_HANDLE_TYPES) return CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR | CU_MEM_HANDLE_TYPE_FABRIC;
        IS(KERNEL_EXEC_TIMEOUT) IS(INTEGRATED) IS(COMPUTE_MODE) IS(TCC_DRIVER) IS(MULTI_GPU_BOARD) IS(MPS_ENABLED)
        IS(PCI_DEVICE_ID) IS(PCI_DOMAIN_ID) IS(NUMA_CONFIG) IS(HOST_NUMA_ID)
        IS(PAGEABLE_MEMORY_ACCESS) IS(PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES)
        IS(HANDLE_TYPE_WIN32_HANDLE_SUPPORTED) IS(HANDLE_TYPE_WIN32_KMT_HANDLE_SUPPORTED) return 0;
        default: break;
    }
#undef IS
    auto is_among = [&](int first, int last) { return attribute >= first && attribute <= last; };
    bool is_texture_limit = is_among(21, 29) || is_among(42, 43) || is_among(45, 49) || is_among(52, 74);
    // The rest are features, which these devices all have.
    return is_texture_limit ? 1 << 15 : 1;
}

DRIVER(cuInit, UNFAILING, unsigned flags) {
    require(flags == 0);
    require(device_count(), CUDA_ERROR_NO_DEVICE);
    if (std::exchange(is_initialized, true)) return;
    reserve_arena();
    start_work_threads();
    start_destructor_thread();
}

DRIVER(cuDriverGetVersion, ANYTIME, int* out) { *out = driver_version(); }

DRIVER(cuDeviceGetCount, UNFAILING, int* out) { *out = device_count(); }

DRIVER(cuDeviceGet, UNFAILING, CUdevice* out, int ordinal) {
    check_device(ordinal);
    *out = ordinal;
}

DRIVER(cuDeviceGetName, UNFAILING, char* out, int size, CUdevice device) {
    check_device(device);
    snprintf(out, size, "Simulated GPU");
}

DRIVER(cuDeviceGetUuid_v2, UNFAILING, CUuuid* out, CUdevice device) {
    check_device(device);
    memset(out, 0x11 * device, sizeof *out);
}

DRIVER(cuDeviceGetUuid, UNFAILING, CUuuid* out, CUdevice device) { api_cuDeviceGetUuid_v2::body(out, device); }

DRIVER(cuDeviceGetPCIBusId, UNFAILING, char* out, int size, CUdevice device) {
    check_device(device);
    snprintf(out, size, "0000:%02X:00.0", device + 1);
}

DRIVER(cuDeviceTotalMem_v2, UNFAILING, size_t* out, CUdevice device) {
    check_device(device);
    *out = DEVICE_MEMORY;
}

DRIVER(cuDeviceGetAttribute, UNFAILING, int* out, int attribute, CUdevice device) {
    check_device(device);
    // With the header of CUDA 12, this is still a driver for CUDA 13.0, which has 147.
    require(attribute > 0 && attribute < std::max<int>(CU_DEVICE_ATTRIBUTE_MAX, 148));
    *out = device_attribute(attribute, device);
}

DRIVER(cuDeviceCanAccessPeer, UNFAILING, int* out, CUdevice device, CUdevice peer) {
    check_device(device);
    check_device(peer);
    *out = can_access_peer(device, peer);
}
