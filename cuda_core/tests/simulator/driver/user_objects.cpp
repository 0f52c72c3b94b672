// User objects. The real driver calls a destructor on the releasing thread, or on its own if a launch was the last
// user.
#include <deque>

#include "graphs.h"

struct Destructor {
    CUhostFn function;
    void* argument;
    std::thread::id releaser;
};

static auto& due_destructors = *new std::deque<Destructor>;
static auto& destructor_is_due = *new std::condition_variable;
static auto& destructor_has_run = *new std::condition_variable;
static int running_destructors = 0;

struct UserHandle : Object {
    static constexpr Kind kind = Kind::user_object;

    std::weak_ptr<UserObject> object;
    std::vector<UserReference> callers_references;
};

struct UserObject {
    ~UserObject() {
        forget(*handle);
        due_destructors.push_back({function, argument, std::this_thread::get_id()});
        destructor_is_due.notify_one();
    }

    Ref<UserHandle> handle;
    CUhostFn function;
    void* argument;
};

static void run_first_destructor() {
    Destructor destructor = due_destructors.front();
    due_destructors.pop_front();
    running_destructors++;
    {
        InCallback callback;
        destructor.function(destructor.argument);
    }
    running_destructors--;
    destructor_has_run.notify_all();
}

// CUDA promises neither thread, so the seed chooses.
void dispatch_destructors() {
    auto is_ours = [] {
        return !due_destructors.empty() && due_destructors.front().releaser == std::this_thread::get_id();
    };
    bool is_release = strstr(current_call, "Destroy") || strstr(current_call, "Release");
    if (!is_release || !is_ours() || draw(2)) return;
    while (is_ours()) run_first_destructor();
}

void finish_destructors() {
    while (!due_destructors.empty() || running_destructors) wait_on(destructor_has_run);
}

static void run_destructor_thread() {
    std::lock_guard guard(big_lock);
    while (true) {
        while (due_destructors.empty()) wait_on(destructor_is_due);
        run_first_destructor();
    }
}

void start_destructor_thread() { std::thread(run_destructor_thread).detach(); }

DRIVER(cuUserObjectCreate, FALLIBLE, CUuserObject* out, void* argument, CUhostFn function, unsigned count,
       unsigned flags) {
    require(function && count && count <= INT32_MAX && flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    auto object = std::make_shared<UserObject>();
    object->function = function;
    object->argument = argument;
    object->handle = make<UserHandle>();
    object->handle->object = object;
    object->handle->callers_references.assign(count, object);
    give(out, object->handle);
}

DRIVER(cuUserObjectRetain, PLAIN, CUuserObject handle, unsigned count) {
    auto user = get<UserHandle>(handle);
    user->callers_references.insert(user->callers_references.end(), count, user->object.lock());
}

DRIVER(cuUserObjectRelease, UNFAILING, CUuserObject handle, unsigned count) {
    auto user = get<UserHandle>(handle);
    auto& references = user->callers_references;
    if (count > references.size()) fault(CUDA_ERROR_INVALID_VALUE, "double free of a reference to a user object");
    references.resize(references.size() - count);
}

DRIVER(cuGraphRetainUserObject, FALLIBLE, CUgraph graph, CUuserObject handle, unsigned count, unsigned flags) {
    auto& references = get<Graph>(graph)->user_objects;
    references.insert(references.end(), count, get<UserHandle>(handle)->object.lock());
    if (flags & CU_GRAPH_USER_OBJECT_MOVE) api_cuUserObjectRelease::body(handle, count);
}

DRIVER(cuGraphReleaseUserObject, PLAIN, CUgraph graph, CUuserObject handle, unsigned count) {
    auto& references = get<Graph>(graph)->user_objects;
    UserReference object = get<UserHandle>(handle)->object.lock();
    while (count--) {
        auto found = std::find(references.begin(), references.end(), object);
        // The real driver does not notice, and takes someone else's reference.
        if (found == references.end())
            fault(CUDA_ERROR_INVALID_VALUE, "double free of a graph's reference to a user object");
        references.erase(found);
    }
}
