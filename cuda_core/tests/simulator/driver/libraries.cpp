// Libraries, modules, and questions about their kernels.
#include <fstream>
#include <iterator>

#include "code.h"
#include "memory.h"

// A module is a library that belongs to one context.
struct Library : Object {
    static constexpr Kind kind = Kind::library;

    std::map<std::string, Ref<Kernel>> kernels;
    std::map<std::string, std::string> variables;                // Their first values.
    std::map<std::pair<std::string, int>, uint64_t> addresses;  // Of those in use, by their name and device.
    bool is_in_a_context = false;
    std::map<uint64_t, Ref<Object>> modules;  // By the id of their context.
};

struct Module : Object {
    static constexpr Kind kind = Kind::module;

    Ref<Library> library;
};

static Ref<Library> load_library(const void* image) {
    std::vector<Signature> signatures = read_image(static_cast<const char*>(image));
    auto library = make<Library>();
    library->variables = read_variables(static_cast<const char*>(image));
    for (auto& signature : signatures) {
        Ref<Kernel>& kernel = library->kernels[signature.name];
        if (!kernel) kernel = make<Kernel>();
        kernel->is_counted = false;
        kernel->signature = signature;
        kernel->library = library.get();
    }
    return library;
}

static std::string read_file(const char* path) {
    std::ifstream file(path, std::ios::binary);
    require(bool(file), CUDA_ERROR_FILE_NOT_FOUND);
    return {std::istreambuf_iterator<char>(file), {}};
}

static void unload(Ref<Library> library) {
    forget(*library);
    if (library->is_in_a_context) wait_for_every_context();
    for (auto& [id, module] : std::exchange(library->modules, {})) forget(*module);
    for (auto& [name, kernel] : library->kernels) {
        for (auto& [id, function] : std::exchange(kernel->functions, {})) forget(*function);
        kernel->library = nullptr;
        forget(*kernel);
    }
}

static Ref<Module> module_of(const Ref<Library>& library, const Ref<Context>& context) {
    Ref<Object>& kept = library->modules[context->id];
    if (!kept) {
        auto module = make<Module>();
        module->is_counted = false;
        module->belong_to(context);
        module->library = library;
        library->is_in_a_context = true;
        kept = module;
    }
    return std::static_pointer_cast<Module>(kept);
}

static Ref<Kernel> kernel_named(const Library& library, const char* name) {
    auto found = library.kernels.find(name);
    require(found != library.kernels.end(), CUDA_ERROR_NOT_FOUND);
    return found->second;
}

Ref<Kernel> kernel_or_function(void* handle) {
    return kind_of(uint64_t(handle)) == Kind::function ? get<Function>(handle)->kernel : get<Kernel>(handle);
}

Ref<Function> load_into(const Ref<Kernel>& kernel, const Ref<Context>& context) {
    const Ref<Context>& home = context->primary ? context->primary : context;
    Ref<Object>& kept = kernel->functions[home->id];
    if (!kept) {
        auto function = make<Function>();
        function->is_counted = false;
        function->belong_to(home);
        function->kernel = kernel;
        kernel->library->is_in_a_context = true;
        kept = function;
    }
    return std::static_pointer_cast<Function>(kept);
}

DRIVER(cuLibraryLoadData, FALLIBLE, CUlibrary* out, const void* image) { give(out, load_library(image)); }

DRIVER(cuLibraryLoadFromFile, FALLIBLE, CUlibrary* out, const char* path) {
    give(out, load_library(read_file(path).c_str()));
}

DRIVER(cuModuleGetLoadingMode, PLAIN, CUmoduleLoadingMode* out) { *out = CU_MODULE_LAZY_LOADING; }

DRIVER(cuLibraryUnload, UNSAFE, CUlibrary handle) { unload(get<Library>(handle)); }

DRIVER(cuLibraryGetKernel, FALLIBLE, CUkernel* out, CUlibrary handle, const char* name) {
    give(out, kernel_named(*get<Library>(handle), name));
}

uint64_t variable_address(Library& library, const std::string& name, int device) {
    require(library.variables.count(name), CUDA_ERROR_NOT_FOUND);
    uint64_t& address = library.addresses[{name, device}];
    if (!address) {
        const std::string& value = library.variables[name];
        address = allocate(value.size(), Region::PLAIN_ALLOCATION, Place::device, device)->start;
        memcpy(reinterpret_cast<void*>(address), value.data(), value.size());
    }
    return address;
}

DRIVER(cuLibraryGetGlobal, FALLIBLE, CUdeviceptr* out, size_t* size, CUlibrary handle, const char* name) {
    auto library = get<Library>(handle);
    *out = variable_address(*library, name, current_context()->device);
    *size = library->variables[name].size();
}

DRIVER(cuLibraryGetKernelCount, PLAIN, unsigned* out, CUlibrary handle) { *out = get<Library>(handle)->kernels.size(); }

DRIVER(cuLibraryEnumerateKernels, PLAIN, CUkernel* out, unsigned room, CUlibrary handle) {
    for (auto& [name, kernel] : get<Library>(handle)->kernels)
        if (room && room--) give(out++, kernel);
}

DRIVER(cuLibraryGetModule, FALLIBLE, CUmodule* out, CUlibrary handle) {
    give(out, module_of(get<Library>(handle), current_context()));
}

DRIVER(cuModuleLoadData, FALLIBLE, CUmodule* out, const void* image) {
    auto context = current_context();
    auto library = load_library(image);
    auto module = module_of(library, context);
    forget(*library);
    module->is_counted = true;
    give(out, module);
}

DRIVER(cuModuleLoadDataEx, FALLIBLE, CUmodule* out, const void* image) { api_cuModuleLoadData::body(out, image); }

DRIVER(cuModuleUnload, UNSAFE, CUmodule handle) {
    auto module = get<Module>(handle);
    require(module->is_counted, CUDA_ERROR_NOT_PERMITTED);
    unload(module->library);
}

DRIVER(cuModuleGetFunction, FALLIBLE, CUfunction* out, CUmodule handle, const char* name) {
    auto module = get<Module>(handle);
    give(out, load_into(kernel_named(*module->library, name), module->context));
}

DRIVER(cuKernelGetFunction, PLAIN, CUfunction* out, CUkernel handle) {
    give(out, load_into(get<Kernel>(handle), current_context()));
}

DRIVER(cuKernelGetLibrary, PLAIN, CUlibrary* out, CUkernel handle) {
    *out = CUlibrary(get<Kernel>(handle)->library->handle);
}

DRIVER(cuKernelGetName, PLAIN, const char** out, CUkernel handle) {
    *out = get<Kernel>(handle)->signature.name.c_str();
}

DRIVER(cuFuncGetName, PLAIN, const char** out, CUfunction handle) {
    *out = get<Function>(handle)->kernel->signature.name.c_str();
}

static void describe_parameter(Kernel& kernel, size_t index, size_t* offset, size_t* size) {
    // The real driver loads the code to answer.
    kernel.library->is_in_a_context = true;
    require(index < kernel.signature.parameters.size());
    *offset = kernel.signature.parameters[index].offset;
    if (size) *size = kernel.signature.parameters[index].size;
}

DRIVER(cuKernelGetParamInfo, PLAIN, CUkernel handle, size_t index, size_t* offset, size_t* size) {
    describe_parameter(*get<Kernel>(handle), index, offset, size);
}

DRIVER(cuFuncGetParamInfo, PLAIN, CUfunction handle, size_t index, size_t* offset, size_t* size) {
    describe_parameter(*get<Function>(handle)->kernel, index, offset, size);
}

DRIVER(cuKernelGetParamCount, PLAIN, CUkernel handle, size_t* count) {
    *count = get<Kernel>(handle)->signature.parameters.size();
}

DRIVER(cuFuncGetParamCount, PLAIN, CUfunction handle, size_t* count) {
    *count = get<Function>(handle)->kernel->signature.parameters.size();
}

int kernel_attribute(const Kernel& kernel, CUfunction_attribute attribute) {
    require(attribute < CU_FUNC_ATTRIBUTE_MAX);
    if (kernel.attributes.count(attribute)) return kernel.attributes.at(attribute);
    switch (attribute) {
        case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return 1024;
        case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return kernel.signature.shared_bytes;
        case CU_FUNC_ATTRIBUTE_NUM_REGS: return 16;
        case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return ARCHITECTURE;
        case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return (48 << 10) - kernel.signature.shared_bytes;
        case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return -1;
        default: return 0;
    }
}

static void set_attribute(Kernel& kernel, CUfunction_attribute attribute, int value) {
    require(attribute >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && attribute < CU_FUNC_ATTRIBUTE_MAX);
    require(value <= device_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
    kernel.attributes[attribute] = value;
}

DRIVER(cuKernelGetAttribute, PLAIN, int* out, CUfunction_attribute attribute, CUkernel handle, CUdevice device) {
    check_device(device);
    *out = kernel_attribute(*get<Kernel>(handle), attribute);
}

DRIVER(cuKernelSetAttribute, PLAIN, CUfunction_attribute attribute, int value, CUkernel handle, CUdevice device) {
    check_device(device);
    set_attribute(*get<Kernel>(handle), attribute, value);
}

DRIVER(cuFuncGetAttribute, PLAIN, int* out, CUfunction_attribute attribute, CUfunction handle) {
    *out = kernel_attribute(*kernel_or_function(handle), attribute);
}

DRIVER(cuFuncSetAttribute, PLAIN, CUfunction handle, CUfunction_attribute attribute, int value) {
    set_attribute(*kernel_or_function(handle), attribute, value);
}
