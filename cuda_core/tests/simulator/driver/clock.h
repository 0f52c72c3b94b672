// A clock, in nanoseconds, on which work takes as long as a test says. It has no effect on when work really runs.
//
// Work starts once the host has queued it and its dependencies have ended, so a device that waits for the host shows.
#pragma once

#include "work.h"

struct Task;

inline long host_time = 0;

// Until a test sets one, events read the real clock.
bool has_durations();
long duration_of(const char* call);
long duration_of(const Task& launch);

inline long end_time(const Work& work) { return work.starts_at + work.duration; }
inline void start_after(Work& work, const Work& earlier) { work.starts_at = std::max(work.starts_at, end_time(earlier)); }
