// Loaded code. Only the names and the parameters of its kernels, and its variables, are read.
#pragma once

#include "contexts.h"

struct Parameter {
    size_t offset, size;
};

struct Signature {
    std::string name;
    std::vector<Parameter> parameters;
    int shared_bytes = 0;
};

// Reads a cubin, a fatbin or PTX.
std::vector<Signature> read_image(const char* image);
// The first value of each variable of a cubin.
std::map<std::string, std::string> read_variables(const char* image);

struct Library;

struct Kernel : Object {
    static constexpr Kind kind = Kind::kernel;

    Signature signature;
    Library* library = nullptr;  // Null once it is unloaded.
    std::map<int, int> attributes;
    std::map<uint64_t, Ref<Object>> functions;  // By the id of their context.
};

struct Function : Object {
    static constexpr Kind kind = Kind::function;

    Ref<Kernel> kernel;
};

// Most calls that take a function also take a kernel.
Ref<Kernel> kernel_or_function(void* handle);
Ref<Function> load_into(const Ref<Kernel>& kernel, const Ref<Context>& context);
uint64_t variable_address(Library& library, const std::string& name, int device);
int kernel_attribute(const Kernel& kernel, CUfunction_attribute attribute);
