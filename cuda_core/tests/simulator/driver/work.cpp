// Decides when queued work runs.
#include "work.h"

#include <deque>
#include <thread>

#include "clock.h"
#include "contexts.h"

constexpr auto TICK = std::chrono::milliseconds(2);
constexpr long POLLS_THAT_MAKE_A_WAIT = 8;

static auto& unfinished = *new std::map<uint64_t, Ref<Work>>;
static auto& ready = *new std::vector<Ref<Work>>;
static auto& host_queue = *new std::deque<Ref<Work>>;
static auto& work_was_done = *new std::condition_variable;
static auto& work_is_ready = *new std::condition_variable;
static auto& host_has_work = *new std::condition_variable;

void wait_on(std::condition_variable& condition) {
    std::unique_lock lock(big_lock, std::adopt_lock);
    condition.wait(lock);
    lock.release();
}

static void wait_a_tick(std::condition_variable& condition) {
    std::unique_lock lock(big_lock, std::adopt_lock);
    condition.wait_for(lock, TICK);
    lock.release();
}

Ref<Work> new_work(const Ref<Context>& context, std::function<void()> run, Work::Timing timing) {
    static uint64_t last_number = 0;
    auto work = std::make_shared<Work>();
    work->timing = timing;
    work->run = std::move(run);
    work->context = context;
    work->origin = current_call;
    work->number = ++last_number;
    work->queued_at = Clock::now();
    work->starts_at = host_time;
    work->duration = duration_of(current_call);
    work->is_eager = draw(8) == 0;
    return work;
}

Ref<Work> new_marker(const Ref<Context>& context) { return new_work(context, nullptr, Work::AT_ONCE); }

static void mark_awaited(const Ref<Work>& goal) {
    std::vector<Work*> pending = {goal.get()};
    while (!pending.empty()) {
        Work* work = pending.back();
        pending.pop_back();
        if (work->is_awaited) continue;
        work->is_awaited = true;
        for (auto& earlier : work->before) pending.push_back(earlier.get());
    }
}

void add_dependency(const Ref<Work>& work, const Ref<Work>& earlier) {
    if (!earlier) return;
    start_after(*work, *earlier);
    if (earlier->is_done) return;
    work->unmet++;
    work->before.push_back(earlier);
    earlier->after.push_back(work);
    if (work->is_awaited) mark_awaited(earlier);
}

static void run_body(Work& work) {
    const char* caller = std::exchange(current_call, work.origin);
    try {
        if (work.run) work.run();
    } catch (const Failure&) {
        // The fault has been recorded, and there is no caller to tell.
    }
    current_call = caller;
}

static void make_ready(const Ref<Work>& work) {
    if (ready.empty()) work_is_ready.notify_one();
    ready.push_back(work);
}

// Runs the work, and then all that was waiting only to run at once.
static void run_and_finish(const Ref<Work>& first) {
    std::vector<Ref<Work>> pending = {first};
    while (!pending.empty()) {
        Ref<Work> work = pending.back();
        pending.pop_back();
        run_body(*work);
        work->is_done = true;
        work->done_at = Clock::now();
        work->run = nullptr;
        work->may_start = nullptr;
        work->before.clear();
        unfinished.erase(work->number);
        for (auto& later : std::exchange(work->after, {})) {
            start_after(*later, *work);
            if (--later->unmet) continue;
            if (later->timing == Work::AT_ONCE) {
                pending.push_back(later);
            } else {
                make_ready(later);
            }
        }
    }
    work_was_done.notify_all();
}

void start(const Ref<Work>& work) {
    unfinished[work->number] = work;
    if (--work->unmet) return;
    if (work->timing == Work::AT_ONCE) {
        run_and_finish(work);
    } else {
        make_ready(work);
    }
}

static bool can_start(Work& work) { return !work.may_start || work.may_start(work); }

// The newest work is the likeliest choice, as that is the order that a program expects least.
static bool run_one(const std::function<bool(Work&)>& is_eligible) {
    std::vector<Ref<Work>> choices;
    for (auto& work : ready)
        if (is_eligible(*work) && can_start(*work)) choices.push_back(work);
    if (choices.empty()) return false;
    auto is_older = [](auto& a, auto& b) { return a->number < b->number; };
    Ref<Work> work =
        draw(2) ? *std::max_element(choices.begin(), choices.end(), is_older) : choices[draw(choices.size())];
    ready.erase(std::find(ready.begin(), ready.end(), work));
    if (work->timing == Work::ON_HOST) {
        host_queue.push_back(work);
        host_has_work.notify_one();
    } else {
        run_and_finish(work);
    }
    return true;
}

static void run_until_done(const Ref<Work>& goal) {
    mark_awaited(goal);
    while (!goal->is_done)
        if (!run_one([](Work& work) { return work.is_awaited || work.is_eager; })) wait_a_tick(work_was_done);
}

void wait_for(Ref<Work> work) {
    if (!work) return;
    if (!work->is_done) {
        counters["blocking_waits"]++;
        run_until_done(work);
        require(!sticky_error, sticky_error);
    }
    host_time = std::max(host_time, end_time(*work));
}

static Ref<Work> all_work_in(const Context* context) {
    Ref<Work> marker = new_marker(nullptr);
    for (auto& [number, work] : unfinished)
        if (!context || (work->context && context->includes(*work->context))) add_dependency(marker, work);
    start(marker);
    return marker;
}

void wait_for_context(const Context& context) { wait_for(all_work_in(&context)); }

void wait_for_every_context() { wait_for(all_work_in(nullptr)); }

void finish_all_work() { run_until_done(all_work_in(nullptr)); }

bool poll(const Ref<Work>& work) {
    if (!work || work->is_done) return true;
    if (repeats_of_call == 0) run_one([](Work&) { return true; });
    if (repeats_of_call < POLLS_THAT_MAKE_A_WAIT) return false;
    if (repeats_of_call == POLLS_THAT_MAKE_A_WAIT) counters["blocking_waits"]++;
    mark_awaited(work);
    while (!work->is_done && run_one([](Work& each) { return each.is_awaited || each.is_eager; })) {
    }
    return work->is_done;
}

static void run_overdue_work() {
    auto is_overdue = [limit = Clock::now() - work_delay](Work& work) { return work.queued_at <= limit; };
    while (run_one(is_overdue)) {
    }
}

static void run_device_thread() {
    std::lock_guard guard(big_lock);
    while (true) {
        while (ready.empty()) wait_on(work_is_ready);
        wait_a_tick(work_is_ready);
        run_overdue_work();
    }
}

static void run_host_thread() {
    std::lock_guard guard(big_lock);
    while (true) {
        while (host_queue.empty()) wait_on(host_has_work);
        Ref<Work> work = host_queue.front();
        host_queue.pop_front();
        run_and_finish(work);
        run_overdue_work();
    }
}

void start_work_threads() {
    std::thread(run_device_thread).detach();
    std::thread(run_host_thread).detach();
}
