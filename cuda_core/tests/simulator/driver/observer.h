// How the stand-in for CUPTI watches the simulated driver's work. Both calls are made with the driver's lock held.
#pragma once

#include <cstdint>

struct Observed {
    enum { kernel, copy, fill } kind;
    uint32_t device, stream, graph;
    const char* name;
    unsigned grid[3], block[3];
    uint64_t bytes;
    int source, target;  // Of a copy: a device, or one of these.
    enum { host = -1, array = -2 };
};

struct Observer {
    // Returns a ticket for `ran`, or 0 if the work is of no interest.
    uint64_t (*queued)(const Observed& work);
    void (*ran)(uint64_t ticket, bool has_ended);
};
