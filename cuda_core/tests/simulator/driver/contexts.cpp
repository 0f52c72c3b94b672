// Primary and user-made contexts, and each thread's stack of them.
#include "contexts.h"

#include "memory.h"
#include "streams.h"

constexpr int DEEPEST_STACK = 256;
// A plain array, since a finalizer may call the driver after its thread's destructors have run.
static thread_local uint64_t context_stack[DEEPEST_STACK];
static thread_local int stack_depth = 0;

struct Primary {
    Ref<Context> context;
    int users = 0;
};
static auto& primaries = *new std::map<int, Primary>;

void Object::belong_to(const Ref<Context>& owner) {
    context = owner;
    context_id = owner->id;
}

bool Object::has_lost_its_context() const { return context && context->id != context_id; }

int context_depth() { return stack_depth; }

static void activate(Context& context) {
    static uint64_t last_id = 0;
    if (!context.id) context.id = ++last_id;
}

Ref<Context> new_context(int device) {
    check_device(device);
    auto context = make<Context>();
    context->device = device;
    activate(*context);
    return context;
}

Ref<Context> primary_context(int device) {
    check_device(device);
    Ref<Context>& context = primaries[device].context;
    if (!context) {
        context = new_context(device);
        context->is_counted = false;
    }
    activate(*context);
    return context;
}

Ref<Context> context_or_current(CUcontext handle) {
    require(handle || stack_depth, CUDA_ERROR_INVALID_CONTEXT);
    auto context = get<Context>(handle ? uint64_t(handle) : context_stack[stack_depth - 1]);
    require(context->id, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return context;
}

Ref<Context> current_context() { return context_or_current(nullptr); }

void end_context(Context& context) {
    wait_for_context(context);
    free_memory_of(context);
    context.id = 0;
    context.legacy_stream = nullptr;
    context.blocking_tails.clear();
}

DRIVER(cuDevicePrimaryCtxRetain, PLAIN, CUcontext* out, CUdevice device) {
    give(out, primary_context(device));
    primaries[device].users++;
}

DRIVER(cuDevicePrimaryCtxRelease_v2, UNFAILING, CUdevice device) {
    check_device(device);
    Primary& primary = primaries[device];
    require(primary.users, CUDA_ERROR_INVALID_CONTEXT);
    if (!--primary.users) end_context(*primary.context);
}

DRIVER(cuDevicePrimaryCtxReset_v2, UNFAILING, CUdevice device) { end_context(*primary_context(device)); }

DRIVER(cuDevicePrimaryCtxGetState, PLAIN, CUdevice device, unsigned* flags, int* is_active) {
    check_device(device);
    *flags = 0;
    *is_active = primaries[device].context && primaries[device].context->id;
}

DRIVER(cuCtxPushCurrent_v2, UNFAILING, CUcontext handle) {
    require(stack_depth < DEEPEST_STACK, CUDA_ERROR_OUT_OF_MEMORY);
    uint64_t checked = get<Context>(handle)->handle;
    context_stack[stack_depth++] = checked;
}

DRIVER(cuCtxPopCurrent_v2, UNFAILING, CUcontext* out) {
    require(stack_depth, CUDA_ERROR_INVALID_CONTEXT);
    stack_depth--;
    if (out) *out = CUcontext(context_stack[stack_depth]);
}

DRIVER(cuCtxSetCurrent, UNFAILING, CUcontext handle) {
    if (handle) get<Context>(handle);
    if (stack_depth) stack_depth--;
    if (handle) context_stack[stack_depth++] = uint64_t(handle);
}

DRIVER(cuCtxGetCurrent, UNFAILING, CUcontext* out) {
    *out = CUcontext(stack_depth ? context_stack[stack_depth - 1] : 0);
}

DRIVER(cuCtxCreate_v2, FALLIBLE, CUcontext* out, unsigned flags, CUdevice device) {
    auto context = new_context(device);
    context->flags = flags;
    give(out, context);
    api_cuCtxPushCurrent_v2::body(*out);
}

DRIVER(cuCtxCreate_v4, FALLIBLE, CUcontext* out, void*, unsigned flags, CUdevice device) {
    api_cuCtxCreate_v2::body(out, flags, device);
}

DRIVER(cuCtxDestroy_v2, UNFAILING, CUcontext handle) {
    auto context = get<Context>(handle);
    require(context->is_counted, CUDA_ERROR_INVALID_CONTEXT);
    end_context(*context);
    // The handle stays known, because using it is an error that the real driver reports.
    context->is_counted = false;
    if (stack_depth && context_stack[stack_depth - 1] == context->handle) stack_depth--;
}

DRIVER(cuCtxGetDevice, UNFAILING, CUdevice* out) { *out = current_context()->device; }

DRIVER(cuCtxGetDevice_v2, UNFAILING, CUdevice* out, CUcontext handle) { *out = context_or_current(handle)->device; }

DRIVER(cuCtxGetId, UNFAILING, CUcontext handle, unsigned long long* out) { *out = context_or_current(handle)->id; }

DRIVER(cuCtxGetFlags, PLAIN, unsigned* out) { *out = current_context()->flags; }

DRIVER(cuCtxGetApiVersion, PLAIN, CUcontext handle, unsigned* out) {
    context_or_current(handle);
    *out = 3020;
}

DRIVER(cuCtxGetStreamPriorityRange, PLAIN, int* least, int* greatest) {
    current_context();
    if (least) *least = 0;
    if (greatest) *greatest = GREATEST_PRIORITY;
}

DRIVER(cuCtxSynchronize_v2, PLAIN, CUcontext handle) {
    auto context = context_or_current(handle);
    refuse_if_capturing_in(*context);
    wait_for_context(*context);
}

DRIVER(cuCtxSynchronize, PLAIN) { api_cuCtxSynchronize_v2::body(nullptr); }
