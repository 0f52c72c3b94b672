// Streams, and the order that the default streams impose.
#include "streams.h"

#include "tasks.h"

// By the context's id and a number of the thread. The system reuses its own numbers.
static auto& per_thread_streams = *new std::map<std::pair<uint64_t, uint64_t>, Ref<Stream>>;

Ref<Stream> new_stream(const Ref<Context>& context, unsigned flags, int priority) {
    require(flags <= CU_STREAM_NON_BLOCKING);
    auto stream = make<Stream>();
    stream->belong_to(context);
    stream->is_blocking = flags != CU_STREAM_NON_BLOCKING;
    stream->priority = std::clamp(priority, GREATEST_PRIORITY, 0);
    return stream;
}

Ref<Stream> find_stream(CUstream handle) {
    static uint64_t last_thread_number = 0;
    static thread_local uint64_t thread_number = ++last_thread_number;
    if (!handle) handle = null_stream_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) return get<Stream>(handle);
    auto context = current_context();
    bool is_legacy = handle == CU_STREAM_LEGACY;
    Ref<Stream>& stream = is_legacy ? context->legacy_stream : per_thread_streams[{context->id, thread_number}];
    if (!stream) {
        stream = new_stream(context, CU_STREAM_DEFAULT, 0);
        stream->is_legacy = is_legacy;
        forget(*stream);
    }
    return stream;
}

static Ref<Stream> stream_for_query(CUstream handle) {
    auto stream = find_stream(handle);
    if (auto capture = stream->is_legacy ? blocking_capture_in(*stream->context) : nullptr)
        spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would wait for a captured stream");
    return stream;
}

Ref<Stream> stream_for_work(CUstream handle) {
    auto stream = stream_for_query(handle);
    require(!stream->capture || !stream->capture->is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    return stream;
}

Ref<Stream> uncaptured_stream(CUstream handle) {
    auto stream = stream_for_query(handle);
    if (stream->capture) spoil(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "its stream is being captured");
    return stream;
}

void splice(Stream& stream, const Ref<Work>& first, const Ref<Work>& last) {
    Context& context = *stream.context;
    add_dependency(first, std::exchange(stream.tail, last));
    if (stream.is_legacy) {
        for (auto& [handle, tail] : std::exchange(context.blocking_tails, {})) add_dependency(first, tail);
    } else if (stream.is_blocking) {
        if (context.legacy_stream) add_dependency(first, context.legacy_stream->tail);
        context.blocking_tails[stream.handle] = last;
    }
}

void enqueue(Stream& stream, const Ref<Work>& work) {
    splice(stream, work, work);
    start(work);
}

static Ref<Work> end_of(Stream& stream) {
    if (stream.is_legacy) enqueue(stream, new_marker(stream.context));
    return stream.tail;
}

void synchronize(Stream& stream) { wait_for(end_of(stream)); }

DRIVER(cuStreamCreateWithPriority, FALLIBLE, CUstream* out, unsigned flags, int priority) {
    give(out, new_stream(current_context(), flags, priority));
}

DRIVER(cuStreamCreate, FALLIBLE, CUstream* out, unsigned flags) { give(out, new_stream(current_context(), flags, 0)); }

DRIVER(cuStreamDestroy_v2, PLAIN, CUstream handle) {
    auto stream = get<Stream>(handle);
    abandon_capture(*stream);
    if (!stream->tail || stream->tail->is_done) stream->context->blocking_tails.erase(stream->handle);
    forget(*stream);
}

DRIVER(cuStreamSynchronize, PLAIN, CUstream handle) {
    auto stream = uncaptured_stream(handle);
    refuse_if_unsafe();
    synchronize(*stream);
}

DRIVER(cuStreamQuery, PLAIN, CUstream handle) {
    auto stream = uncaptured_stream(handle);
    refuse_if_unsafe();
    require(poll(end_of(*stream)), CUDA_ERROR_NOT_READY);
}

// The real driver refuses these two during a capture, though it answers the others.
DRIVER(cuStreamGetFlags, PLAIN, CUstream handle, unsigned* out) {
    *out = uncaptured_stream(handle)->is_blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING;
}

DRIVER(cuStreamGetId, PLAIN, CUstream handle, unsigned long long* out) { *out = uncaptured_stream(handle)->handle; }

DRIVER(cuStreamGetPriority, PLAIN, CUstream handle, int* out) { *out = stream_for_query(handle)->priority; }

DRIVER(cuStreamGetDevice, PLAIN, CUstream handle, CUdevice* out) { *out = stream_for_query(handle)->context->device; }

DRIVER(cuStreamGetCtx, PLAIN, CUstream handle, CUcontext* out) { give(out, stream_for_query(handle)->context); }

DRIVER(cuStreamGetCtx_v2, PLAIN, CUstream handle, CUcontext* out, CUgreenCtx* green) {
    auto context = stream_for_query(handle)->context;
    if (out) *out = CUcontext(context->root()->handle);
    if (green) *green = CUgreenCtx(context->green_handle);
}

DRIVER(cuStreamGetGreenCtx, PLAIN, CUstream handle, CUgreenCtx* out) {
    *out = CUgreenCtx(stream_for_query(handle)->context->green_handle);
}

DRIVER(cuLaunchHostFunc, FALLIBLE, CUstream handle, CUhostFn function, void* argument) {
    CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_HOST);
    params.host.fn = function;
    params.host.userData = argument;
    submit(*stream_for_work(handle), new_task(params));
}

DRIVER(cuLaunchHostFunc_v2, FALLIBLE, CUstream handle, CUhostFn function, void* argument, unsigned) {
    api_cuLaunchHostFunc::body(handle, function, argument);
}
