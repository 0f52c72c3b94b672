// Stream captures, and what they forbid. The statuses are those that a real driver gives.
#include "graphs.h"
#include "streams.h"

static auto& open_captures = *new std::vector<Ref<Capture>>;
static thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

size_t open_capture_count() { return open_captures.size(); }

void spoil(Capture& capture, CUresult status, const std::string& why) {
    capture.is_invalid = true;
    fault(status, "illegal during a capture, which it invalidated: " + why);
}

static void spoil_each(const std::function<bool(Capture&)>& is_affected, const char* why) {
    Ref<Capture> last;
    for (auto& capture : open_captures) {
        if (!is_affected(*capture)) continue;
        capture->is_invalid = true;
        last = capture;
    }
    if (last) spoil(*last, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, why);
}

static bool forbids_unsafe_calls(Capture& capture) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    if (capture.thread == std::this_thread::get_id()) return true;
    return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

void refuse_if_unsafe() { spoil_each(forbids_unsafe_calls, "neither the capture nor the thread is in relaxed mode"); }

void refuse_if_capturing_in(const Context& context) {
    auto is_inside = [&](Capture& capture) { return context.includes(*capture.streams[0]->context); };
    spoil_each(is_inside, "it would wait for a captured stream");
}

Ref<Capture> blocking_capture_in(const Context& context) {
    for (auto& capture : open_captures)
        for (auto& stream : capture->streams)
            if (stream->is_blocking && stream->context.get() == &context) return capture;
    return nullptr;
}

void capture_task(Stream& stream, const Ref<Task>& task) {
    auto node = add_node(*stream.capture->graph, task, stream.frontier.data(), stream.frontier.size());
    stream.frontier = {CUgraphNode(node->handle)};
}

static void extend_frontier(Stream& stream, const std::vector<CUgraphNode>& nodes) {
    for (CUgraphNode node : nodes)
        if (!std::count(stream.frontier.begin(), stream.frontier.end(), node)) stream.frontier.push_back(node);
}

void join_capture(Stream& stream, const Event& event) {
    Capture& capture = *event.capture;
    if (capture.has_ended) {
        if (stream.capture) spoil(*stream.capture, CUDA_ERROR_INVALID_VALUE, "the event is from an earlier capture");
        throw Failure{CUDA_ERROR_INVALID_VALUE};
    }
    require(!capture.is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    if (stream.is_legacy) spoil(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot join it");
    if (!stream.capture) {
        stream.capture = event.capture;
        capture.streams.push_back(stream.shared_from_this());
    } else if (stream.capture != event.capture) {
        stream.capture->is_invalid = true;
        spoil(capture, CUDA_ERROR_STREAM_CAPTURE_MERGE, "the event is from another capture");
    }
    extend_frontier(stream, event.frontier);
}

// Returns the graph. That of a failed capture is destroyed, unless the caller supplied it.
static Ref<Graph> end_capture(Ref<Capture> capture) {
    for (auto& stream : std::exchange(capture->streams, {})) {
        stream->capture = nullptr;
        stream->frontier.clear();
    }
    capture->has_ended = true;
    capture->graph->is_captured = false;
    open_captures.erase(std::find(open_captures.begin(), open_captures.end(), capture));
    if (capture->is_invalid && capture->owns_graph) destroy_graph(*capture->graph);
    return std::exchange(capture->graph, nullptr);
}

void abandon_capture(Stream& stream) {
    if (!stream.capture || stream.capture->streams[0].get() != &stream) return;
    stream.capture->is_invalid = true;
    end_capture(stream.capture);
}

static bool is_joined(const Capture& capture) {
    std::set<uint64_t> reached;
    std::vector<uint64_t> pending;
    for (CUgraphNode node : capture.streams[0]->frontier) pending.push_back(uint64_t(node));
    while (!pending.empty()) {
        auto found = capture.graph->nodes.find(pending.back());
        pending.pop_back();
        if (found == capture.graph->nodes.end() || !reached.insert(found->first).second) continue;
        for (Node* earlier : found->second->before) pending.push_back(earlier->handle);
    }
    for (size_t index = 1; index < capture.streams.size(); index++)
        for (CUgraphNode node : capture.streams[index]->frontier)
            if (!reached.count(uint64_t(node))) return false;
    return true;
}

static void begin_capture(CUstream handle, Ref<Graph> graph, std::vector<CUgraphNode> frontier, int mode) {
    static uint64_t last_id = 0;
    auto stream = find_stream(handle);
    require(mode >= CU_STREAM_CAPTURE_MODE_GLOBAL && mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    require(!stream->is_legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!stream->capture && !(graph && graph->is_captured), CUDA_ERROR_ILLEGAL_STATE);
    auto capture = std::make_shared<Capture>();
    capture->id = ++last_id;
    capture->mode = CUstreamCaptureMode(mode);
    capture->thread = std::this_thread::get_id();
    capture->owns_graph = !graph;
    capture->graph = graph ? graph : make<Graph>();
    capture->graph->is_captured = true;
    capture->streams = {stream};
    stream->capture = capture;
    stream->frontier = frontier;
    open_captures.push_back(capture);
}

DRIVER(cuStreamBeginCapture_v2, FALLIBLE, CUstream handle, int mode) { begin_capture(handle, nullptr, {}, mode); }

DRIVER(cuStreamBeginCaptureToGraph, FALLIBLE, CUstream handle, CUgraph graph, const CUgraphNode* after,
       const CUgraphEdgeData*, size_t count, int mode) {
    begin_capture(handle, get<Graph>(graph), {after, after + count}, mode);
}

DRIVER(cuStreamEndCapture, PLAIN, CUstream handle, CUgraph* out) {
    auto stream = find_stream(handle);
    auto capture = stream->capture;
    if (out) *out = nullptr;
    require(bool(capture), CUDA_ERROR_ILLEGAL_STATE);
    if (capture->streams[0] != stream) spoil(*capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "another stream began it");
    CUresult status = CUDA_SUCCESS;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != std::this_thread::get_id()) {
        status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
        record_fault("illegal during a capture, which it invalidated: another thread began it");
    } else if (capture->is_invalid) {
        status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    } else if (!is_joined(*capture)) {
        status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    }
    capture->is_invalid = status;
    auto graph = end_capture(capture);
    require(!status, status);
    if (out) give(out, graph);
}

DRIVER(cuStreamGetCaptureInfo_v3, PLAIN, CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
       const CUgraphNode** frontier, const CUgraphEdgeData** edges, size_t* count) {
    static auto& plain_edges = *new std::vector<CUgraphEdgeData>(1 << 12);
    auto stream = find_stream(handle);
    auto capture = stream->capture;
    // Asking is an error here, but does no harm.
    require(!stream->is_legacy || !blocking_capture_in(*stream->context), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    bool is_active = capture && !capture->is_invalid;
    *status = capture ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_NONE;
    if (is_active) *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (stream->frontier.size() > plain_edges.size()) plain_edges.resize(stream->frontier.size());
    if (id) *id = is_active ? capture->id : 0;
    if (graph) *graph = is_active ? CUgraph(capture->graph->handle) : nullptr;
    if (frontier) *frontier = is_active ? stream->frontier.data() : nullptr;
    if (edges) *edges = is_active ? plain_edges.data() : nullptr;
    if (count) *count = is_active ? stream->frontier.size() : 0;
}

DRIVER(cuStreamGetCaptureInfo_v2, PLAIN, CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
       const CUgraphNode** frontier, size_t* count) {
    api_cuStreamGetCaptureInfo_v3::body(handle, status, id, graph, frontier, nullptr, count);
}

DRIVER(cuStreamIsCapturing, PLAIN, CUstream handle, CUstreamCaptureStatus* status) {
    api_cuStreamGetCaptureInfo_v3::body(handle, status, nullptr, nullptr, nullptr, nullptr, nullptr);
}

DRIVER(cuStreamUpdateCaptureDependencies, PLAIN, CUstream handle, CUgraphNode* nodes, size_t count, unsigned flags) {
    auto stream = stream_for_work(handle);
    require(bool(stream->capture), CUDA_ERROR_ILLEGAL_STATE);
    std::vector<CUgraphNode> given(nodes, nodes + count);
    for (CUgraphNode node : given) require(get<Node>(node)->graph == stream->capture->graph.get());
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) stream->frontier.clear();
    extend_frontier(*stream, given);
}

DRIVER(cuStreamUpdateCaptureDependencies_v2, PLAIN, CUstream handle, CUgraphNode* nodes, const CUgraphEdgeData*,
       size_t count, unsigned flags) {
    api_cuStreamUpdateCaptureDependencies::body(handle, nodes, count, flags);
}

DRIVER(cuThreadExchangeStreamCaptureMode, UNFAILING, CUstreamCaptureMode* mode) { std::swap(*mode, thread_mode); }
