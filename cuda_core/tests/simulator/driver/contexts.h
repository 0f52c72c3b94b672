// Devices and contexts.
#pragma once

#include "work.h"

constexpr int MULTIPROCESSORS = 132, ARCHITECTURE = 90, GREATEST_PRIORITY = -5;
constexpr size_t DEVICE_MEMORY = size_t(16) << 30;

struct Stream;

struct Context : Object {
    static constexpr Kind kind = Kind::context;

    // A primary context's waits cover its green contexts.
    bool includes(const Context& other) const { return &other == this || other.primary.get() == this; }
    const Context* root() const { return primary ? primary.get() : this; }

    int device = 0;
    uint64_t id = 0;  // It is 0 while the context is destroyed, and new after a reset.
    unsigned flags = 0;
    Ref<Stream> legacy_stream;
    std::map<uint64_t, Ref<Work>> blocking_tails;  // By stream: what the legacy stream has yet to wait for.

    // Only a green context has these.
    Ref<Context> primary;
    uint64_t green_handle = 0;
    std::vector<CUdevResource> resources;
};

int device_count();
int driver_version();
void check_device(int device);
int device_attribute(int attribute, int device);
bool can_access_peer(int device, int peer);

Ref<Context> new_context(int device);
Ref<Context> primary_context(int device);
Ref<Context> current_context();
Ref<Context> context_or_current(CUcontext handle);
void end_context(Context& context);
int context_depth();
