// Events, including those that processes share.
#include <sys/mman.h>

#include "clock.h"
#include "files.h"
#include "streams.h"
#include "tasks.h"

// Two counters in a file that each process maps.
struct SharedEvent {
    struct Counts {
        std::atomic<uint64_t> recorded, reached;
    };

    explicit SharedEvent(Ref<File> opened) : file(opened) {
        void* page = mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
        require(page != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
        counts = static_cast<Counts*>(page);
    }
    ~SharedEvent() { munmap(counts, sizeof(Counts)); }

    Ref<File> file;
    Counts* counts;
};

Ref<Work> record_of(Event& event, const Ref<Context>& context) {
    event.capture = nullptr;
    event.record = new_marker(context);
    if (auto shared = event.shared) {
        event.record->run = [shared, number = ++shared->counts->recorded] {
            if (shared->counts->reached < number) shared->counts->reached = number;
        };
    }
    return event.record;
}

Ref<Work> wait_on_event(Event& event, const Ref<Context>& context) {
    Ref<Work> work = new_marker(context);
    add_dependency(work, event.record);
    auto shared = event.shared;
    if (shared && shared->counts->reached < shared->counts->recorded) {
        work->timing = Work::LATE;
        work->may_start = [shared, number = shared->counts->recorded.load()](Work&) {
            return shared->counts->reached >= number;
        };
    }
    return work;
}

static Ref<Event> uncaptured_event(CUevent handle) {
    auto event = get<Event>(handle);
    if (event->capture) {
        require(!event->capture->has_ended);
        spoil(*event->capture, CUDA_ERROR_CAPTURED_EVENT, "the event was recorded in it");
    }
    return event;
}

static Ref<Event> new_event(unsigned flags, const Ref<File>& file) {
    auto context = current_context();
    auto shared = file ? std::make_shared<SharedEvent>(file) : nullptr;
    auto event = make<Event>();
    event->belong_to(context);
    event->flags = flags;
    event->shared = shared;
    return event;
}

DRIVER(cuEventCreate, FALLIBLE, CUevent* out, unsigned flags) {
    bool is_shared = flags & CU_EVENT_INTERPROCESS;
    require(flags < 8 && (!is_shared || flags & CU_EVENT_DISABLE_TIMING));
    give(out, new_event(flags, is_shared ? new_file(sizeof(SharedEvent::Counts)) : nullptr));
}

DRIVER(cuEventDestroy_v2, PLAIN, CUevent handle) { forget(*get<Event>(handle)); }

DRIVER(cuEventRecordWithFlags, FALLIBLE, CUevent handle, CUstream stream_handle, unsigned flags) {
    auto event = get<Event>(handle);
    auto stream = stream_for_work(stream_handle);
    require(event->context->root() == stream->context->root(), CUDA_ERROR_INVALID_HANDLE);
    if (flags & CU_EVENT_RECORD_EXTERNAL) {
        require(bool(stream->capture), CUDA_ERROR_ILLEGAL_STATE);
        CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_EVENT_RECORD);
        params.eventRecord.event = handle;
        capture_task(*stream, new_task(params));
    } else if (stream->capture) {
        event->capture = stream->capture;
        event->frontier = stream->frontier;
    } else {
        enqueue(*stream, record_of(*event, stream->context));
    }
}

DRIVER(cuEventRecord, FALLIBLE, CUevent handle, CUstream stream) {
    api_cuEventRecordWithFlags::body(handle, stream, 0);
}

DRIVER(cuStreamWaitEvent, FALLIBLE, CUstream stream_handle, CUevent handle, unsigned flags) {
    auto stream = stream_for_work(stream_handle);
    auto event = get<Event>(handle);
    if (flags & CU_EVENT_WAIT_EXTERNAL) {
        require(bool(stream->capture), CUDA_ERROR_ILLEGAL_STATE);
        CUgraphNodeParams params = params_of_type(CU_GRAPH_NODE_TYPE_WAIT_EVENT);
        params.eventWait.event = handle;
        capture_task(*stream, new_task(params));
    } else if (event->capture) {
        join_capture(*stream, *event);
    } else if (!stream->capture) {
        enqueue(*stream, wait_on_event(*event, stream->context));
    } else if (event->record) {
        spoil(*stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "the event was recorded outside it");
    }
}

DRIVER(cuEventQuery, PLAIN, CUevent handle) {
    auto event = uncaptured_event(handle);
    refuse_if_unsafe();
    require(poll(event->record), CUDA_ERROR_NOT_READY);
    if (auto shared = event->shared) require(shared->counts->reached >= shared->counts->recorded, CUDA_ERROR_NOT_READY);
}

DRIVER(cuEventSynchronize, PLAIN, CUevent handle) {
    auto event = uncaptured_event(handle);
    refuse_if_unsafe();
    Ref<Work> waiting = wait_on_event(*event, nullptr);
    start(waiting);
    wait_for(waiting);
}

DRIVER(cuEventElapsedTime_v2, PLAIN, float* out, CUevent first_handle, CUevent last_handle) {
    auto first = uncaptured_event(first_handle), last = uncaptured_event(last_handle);
    bool are_timed = !((first->flags | last->flags) & CU_EVENT_DISABLE_TIMING);
    require(are_timed && first->record && last->record, CUDA_ERROR_INVALID_HANDLE);
    require(poll(first->record) && poll(last->record), CUDA_ERROR_NOT_READY);
    *out = std::chrono::duration<float, std::milli>(last->record->done_at - first->record->done_at).count();
    if (has_durations()) *out = (end_time(*last->record) - end_time(*first->record)) / 1e6;
}

DRIVER(cuEventElapsedTime, PLAIN, float* out, CUevent first, CUevent last) {
    api_cuEventElapsedTime_v2::body(out, first, last);
}

DRIVER(cuIpcGetEventHandle, FALLIBLE, CUipcEventHandle* out, CUevent handle) {
    auto event = get<Event>(handle);
    require(bool(event->shared), CUDA_ERROR_INVALID_HANDLE);
    *out = {};
    write_ticket(*event->shared->file, out);
}

DRIVER(cuIpcOpenEventHandle, FALLIBLE, CUevent* out, CUipcEventHandle ticket) {
    require(!is_own_ticket(&ticket), CUDA_ERROR_INVALID_CONTEXT);
    give(out, new_event(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING, open_ticket(&ticket)));
}
