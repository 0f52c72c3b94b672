// Streams, events and captures.
#pragma once

#include <atomic>
#include <thread>

#include "contexts.h"

struct Graph;
struct Task;

struct Capture {
    uint64_t id = 0;
    CUstreamCaptureMode mode{};
    std::thread::id thread;
    Ref<Graph> graph;
    bool owns_graph = true, is_invalid = false, has_ended = false;
    std::vector<Ref<Stream>> streams;  // The first began it.
};

struct Stream : Object, std::enable_shared_from_this<Stream> {
    static constexpr Kind kind = Kind::stream;

    bool is_legacy = false, is_blocking = true;
    int priority = 0;
    Ref<Work> tail;
    Ref<Capture> capture;
    std::vector<CUgraphNode> frontier;  // What the next captured node will depend on.
};

struct SharedEvent;

struct Event : Object {
    static constexpr Kind kind = Kind::event;

    unsigned flags = 0;
    Ref<Work> record;
    Ref<SharedEvent> shared;
    // These stand in for `record` if the event was last recorded in a capture.
    Ref<Capture> capture;
    std::vector<CUgraphNode> frontier;
};

Ref<Stream> new_stream(const Ref<Context>& context, unsigned flags, int priority);
Ref<Stream> find_stream(CUstream handle);
// This also applies the rules of captures that hold for any use of a stream.
Ref<Stream> stream_for_work(CUstream handle);
// For a call that cannot be captured.
Ref<Stream> uncaptured_stream(CUstream handle);
// Puts `first` after the stream's work, and the stream's later work after `last`. It starts neither.
void splice(Stream& stream, const Ref<Work>& first, const Ref<Work>& last);
void enqueue(Stream& stream, const Ref<Work>& work);
void synchronize(Stream& stream);

// Both return work that is not started yet.
Ref<Work> record_of(Event& event, const Ref<Context>& context);
Ref<Work> wait_on_event(Event& event, const Ref<Context>& context);

[[noreturn]] void spoil(Capture& capture, CUresult status, const std::string& why);
void refuse_if_unsafe();
void refuse_if_capturing_in(const Context& context);
// A capture that a use of the context's legacy stream would have to wait for.
Ref<Capture> blocking_capture_in(const Context& context);
void capture_task(Stream& stream, const Ref<Task>& task);
void join_capture(Stream& stream, const Event& event);
void abandon_capture(Stream& stream);
size_t open_capture_count();
