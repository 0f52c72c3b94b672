// Queued work. It is a graph of dependencies, which runs as late, and in as odd an order, as they allow.
#pragma once

#include "calls.h"

struct Work {
    enum Timing {
        LATE,     // When something waits for it, or after `work_delay`.
        AT_ONCE,  // As soon as its dependencies are done. For a free, that is the worst moment.
        ON_HOST,  // Late, and on the thread for host functions.
    };

    Timing timing = LATE;
    std::function<void()> run;
    std::function<bool(Work&)> may_start;  // If it is set, the work blocks its stream until this is true.
    Ref<Context> context;
    const char* origin = "";  // The call that queued it.
    uint64_t number = 0;
    Clock::time_point queued_at, done_at;
    long starts_at = 0, duration = 0;  // On the clock of clock.h.
    bool is_awaited = false, is_eager = false, is_done = false;
    int unmet = 1;  // Dependencies that are not done, and 1 until it is started.
    std::vector<Ref<Work>> before, after;
};

inline Clock::duration work_delay = std::chrono::milliseconds(20);

Ref<Work> new_work(const Ref<Context>& context, std::function<void()> run, Work::Timing timing = Work::LATE);
// Work that does nothing, and is done when its dependencies are.
Ref<Work> new_marker(const Ref<Context>& context);
void add_dependency(const Ref<Work>& work, const Ref<Work>& earlier);
void start(const Ref<Work>& work);

// These release the lock meanwhile.
void wait_for(Ref<Work> work);
void wait_for_context(const Context& context);
void wait_for_every_context();
void finish_all_work();  // This one is the test's own, so it is not counted as a wait.

// Whether the work is done. If it is not, asking moves things along a little, and asking over and over is waiting.
bool poll(const Ref<Work>& work);
void wait_on(std::condition_variable& condition);
void start_work_threads();
