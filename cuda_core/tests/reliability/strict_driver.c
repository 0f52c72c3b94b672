/* A pretend driver with one device. It counts handles, aborts on a dead one, and fails when it is told to.

   A handle is the address of a slot that is never used again, and memory is its slot. The kernel "count" adds 1 to the
   int that it is given, and loses the context if that is at address 16. Host functions run on a thread of their own. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOT = 4096, SLOTS = 1 << 20, PRIMARY = 16, DEFAULT_POOL = 32, LAST_BUILT_IN = 32, MOST_KEPT = 500 };
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, INVALID_HANDLE = 400 };
enum { ILLEGAL_STATE = 401, ILLEGAL_ADDRESS = 700, NOT_PERMITTED = 800 };
typedef void (*Callback)(void *);
typedef struct { Callback destroy; void *payload; atomic_int count; } UserObject;
typedef struct { atomic_int count; UserObject *kept[MOST_KEPT]; } Graph;
typedef struct { Graph *_Atomic capture; } Stream;
typedef struct { int type; char padding[92]; unsigned field[12]; } Share;
typedef struct Job { Callback function; void *argument; struct Job *next; } Job;

/* What the tests read and set. */
atomic_int live_handles, calls_until_failure, calls_in_child, calls_in_callbacks;

static char *slots;
static atomic_int used_slots, lost, is_child;
static atomic_char is_live[SLOTS];
static __thread intptr_t contexts[64];
static __thread int depth, is_driver_thread;

static int refusal(void) {
    if (is_child) return calls_in_child++, NOT_INITIALIZED;
    return is_driver_thread ? (calls_in_callbacks++, NOT_PERMITTED) : 0;
}
#define TRY(status) do { int failure = (status); if (failure) return failure; } while (0)
static int health(void) { TRY(refusal()); return lost; }
static int effort(void) { TRY(health()); return calls_until_failure && !--calls_until_failure ? OUT_OF_MEMORY : 0; }

static atomic_char *liveness(void *handle) {
    size_t index = (size_t)((char *)handle - slots) / SLOT;
    return index < SLOTS ? &is_live[index] : NULL;
}
static int use(void *handle) {
    if ((uintptr_t)handle > LAST_BUILT_IN && !(liveness(handle) && *liveness(handle)))
        fprintf(stderr, "the driver was given the dead handle %p\n", handle), abort();
    return 0;
}
static int need(void *handle) { TRY(health()); return handle ? use(handle) : INVALID_HANDLE; }
static int make(void *out) {
    TRY(effort());
    char *handle = *(char **)out = slots + (size_t)used_slots++ * SLOT;
    return live_handles++, *liveness(handle) = 1, 0;
}
static int end(void *handle) {
    TRY(need(handle));
    if (!liveness(handle)) return INVALID_VALUE;
    if (!atomic_exchange(liveness(handle), 0)) abort();
    return live_handles--, 0;
}
static int work(void *stream, void *handle) { TRY(effort()); return use(stream) + use(handle); }
static int allocate(void *out, size_t size) { return size > SLOT ? (health() ?: OUT_OF_MEMORY) : make(out); }

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t change = PTHREAD_COND_INITIALIZER;
static Job *first_job, **next_job = &first_job;
static long queued_jobs, done_jobs;
static void *run_jobs(void *unused) {
    is_driver_thread = 1;
    for (pthread_mutex_lock(&lock);; done_jobs++, pthread_cond_broadcast(&change)) {
        while (!first_job) pthread_cond_wait(&change, &lock);
        Job *job = first_job;
        if (!(first_job = job->next)) next_job = &first_job;
        pthread_mutex_unlock(&lock), job->function(job->argument), free(job), pthread_mutex_lock(&lock);
    }
    return NULL;
}
static int queue(Callback function, void *argument) {
    Job *job = malloc(sizeof *job);
    *job = (Job){function, argument};
    pthread_mutex_lock(&lock), *next_job = job, next_job = &job->next, queued_jobs++;
    return pthread_cond_broadcast(&change), pthread_mutex_unlock(&lock);
}
static int drain(void) {
    TRY(health());
    pthread_mutex_lock(&lock);
    for (long goal = queued_jobs; done_jobs < goal;) pthread_cond_wait(&change, &lock);
    return pthread_mutex_unlock(&lock);
}
static void note_fork(void) { is_child = 1; }
static void start(void) {
    pthread_t thread;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    slots = mmap(NULL, (size_t)SLOTS * SLOT, PROT_READ | PROT_WRITE, flags, -1, 0);
    pthread_atfork(NULL, NULL, note_fork), pthread_create(&thread, NULL, run_jobs, NULL);
}

int cuInit(unsigned flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return pthread_once(&once, start), refusal();
}
int cuGetExportTable(void **out, void *id) { return *out = NULL, INVALID_VALUE; } /* The compilers ask. */
int cuDriverGetVersion(int *out) { return *out = 13010, 0; }
int cuGetErrorName(int status, const char **out) { return *out = NULL, INVALID_VALUE; }
int cuGetErrorString(int status, const char **out) { return *out = "pretended failure", 0; }
int cuDeviceGetCount(int *out) { return *out = 1, refusal(); }
int cuDeviceGetName(char *out, int size, int device) { return strcpy(out, "Strict"), 0; }
int cuDeviceGetUuid_v2(char *out, int device) { return memset(out, 0x11, 16), 0; }
int cuDeviceGetAttribute(int *out, int attribute, int device) {
    return *out = attribute == 75 ? 9 : attribute != 76, 0;
}
int cuDevicePrimaryCtxRetain(intptr_t *out, int device) { return *out = PRIMARY, health(); }
int cuCtxGetCurrent(intptr_t *out) { return *out = contexts[depth], refusal(); }
int cuCtxSetCurrent(intptr_t context) { return contexts[depth] = context, use((void *)context); }
int cuCtxPushCurrent_v2(intptr_t context) {
    return depth == 63 ? OUT_OF_MEMORY : (contexts[++depth] = context, use((void *)context));
}
int cuCtxPopCurrent_v2(intptr_t *out) { return depth ? (*out = contexts[depth--], 0) : INVALID_CONTEXT; }
int cuCtxGetDevice(int *out) { return *out = 0, contexts[depth] ? 0 : INVALID_CONTEXT; }
int cuCtxGetStreamPriorityRange(int *least, int *greatest) { return *least = *greatest = 0; }
int cuCtxGetId(void *context, uint64_t *out) { return *out = contexts[depth], refusal() ?: *out ? 0 : INVALID_CONTEXT; }
int cuCtxSynchronize(void) { return drain(); }
int cuThreadExchangeStreamCaptureMode(int *mode) { return refusal(); }
int context_depth(void) { return depth; }

static Graph *capture_of(Stream *stream) { return use(stream), liveness(stream) ? stream->capture : NULL; }
int cuStreamCreateWithPriority(void *out, unsigned flags, int priority) { return make(out); }
int cuStreamDestroy_v2(void *stream) { return end(stream); }
int cuStreamSynchronize(void *stream) { TRY(health()); return use(stream), drain(); }
int cuStreamGetCtx(void *stream, intptr_t *out) { return *out = PRIMARY, need(stream); }
int cuStreamGetFlags(void *stream, unsigned *out) { return *out = 1, need(stream); }
int cuStreamGetPriority(void *stream, int *out) { return *out = 0, need(stream); }
int cuStreamWaitEvent(void *stream, void *event, unsigned flags) { return work(stream, event); }
int cuStreamIsCapturing(Stream *stream, int *out) { TRY(health()); return *out = capture_of(stream) != NULL, 0; }
int cuStreamBeginCapture_v2(Stream *stream, int mode) {
    Graph *graph;
    TRY(capture_of(stream) || !liveness(stream) ? ILLEGAL_STATE : make(&graph));
    return stream->capture = graph, 0;
}
int cuStreamEndCapture(Stream *stream, Graph **out) {
    TRY(health());
    return capture_of(stream) && (*out = atomic_exchange(&stream->capture, NULL)) ? 0 : ILLEGAL_STATE;
}
int cuStreamGetCaptureInfo_v3(
    Stream *stream, int *state, uint64_t *id, Graph **graph, void **nodes, void **edges, size_t *count
) {
    TRY(health());
    return *graph = capture_of(stream), *state = *graph != NULL, *id = *count = 0, *nodes = *edges = NULL, 0;
}
int cuEventCreate(void *out, unsigned flags) { return make(out); }
int cuEventDestroy_v2(void *event) { return end(event); }
int cuEventRecord(void *event, void *stream) { return work(stream, event); }
int cuEventQuery(void *event) { return need(event); }
int cuEventSynchronize(void *event) { return need(event) ?: drain(); }
int cuIpcGetEventHandle(char *out, void *event) { return memset(out, 1, 64), need(event); }
int cuLaunchHostFunc(Stream *stream, Callback function, void *argument) {
    return work(stream, NULL) ?: capture_of(stream) ? 0 : queue(function, argument);
}

/* A kernel is its library's handle plus 8 if it counts, and otherwise plus 16. */
int cuLibraryLoadData(void *out) { return make(out); }
int cuLibraryUnload(void *library) { return drain(), end(library); }
int cuLibraryGetKernel(char **out, char *library, char *name) {
    return *out = library + (strcmp(name, "count") ? 16 : 8), work(NULL, library);
}
int cuKernelGetFunction(void **out, void *kernel) { return *out = kernel, need(kernel); }
int cuKernelGetName(const char **out, void *kernel) { return *out = "kernel", need(kernel); }
int cuKernelGetParamInfo(void *kernel, size_t index, size_t *offset, size_t *size) {
    return *offset = 0, *size = 8, need(kernel) ?: index ? INVALID_VALUE : 0;
}
int cuLaunchKernelEx(Stream **config, void *kernel, atomic_int ***arguments, void *extra) {
    TRY(work(config[4], kernel));
    if ((uintptr_t)kernel % SLOT != 8 || capture_of(config[4])) return liveness(*arguments[0]) ? use(*arguments[0]) : 0;
    if ((uintptr_t)*arguments[0] == 16) return lost = ILLEGAL_ADDRESS, 0;
    return use(*arguments[0]), ++**arguments[0], 0;
}

int cuDeviceGetMemPool(intptr_t *out, int device) { return *out = DEFAULT_POOL, health(); }
int cuMemGetMemPool(intptr_t *out, void *location, int kind) { return *out = DEFAULT_POOL, health(); }
int cuMemPoolCreate(void *out, void *properties) { return make(out); }
int cuMemPoolDestroy(void *pool) { return end(pool); }
int cuMemPoolGetAttribute(void *pool, int attribute, char *out) {
    return memset(out, 0, attribute < 4 ? 4 : 8), need(pool);
}
int cuMemPoolSetAttribute(void *pool, int attribute, void *value) { return need(pool); }
int cuMemPoolSetAccess(void *pool, void *access, size_t count) { return work(NULL, pool); }
int cuMemPoolTrimTo(void *pool, size_t size) { return need(pool); }
int cuMemPoolExportToShareableHandle(int *out, void *pool) {
    return work(NULL, pool) ?: (*out = open("/dev/null", O_RDONLY), 0);
}
int cuMemPoolExportPointer(char *out, void *memory) { return memset(out, 1, 64), work(NULL, memory); }
int cuMemAllocFromPoolAsync(void *out, size_t size, void *pool, void *stream) {
    return need(pool) ?: use(stream) ?: allocate(out, size);
}
int cuMemAllocAsync(void *out, size_t size, void *stream) { return use(stream), allocate(out, size); }
int cuMemFreeAsync(void *memory, void *stream) { return health() ?: use(stream) ?: end(memory); }
int cuMemAllocHost_v2(void *out, size_t size) { return allocate(out, size); }
int cuMemFreeHost(void *memory) { return drain(), end(memory); }
int cuMemcpyAsync(void *target, void *source, size_t size, void *stream) {
    TRY(work(stream, target) ?: use(source));
    return size > SLOT || memmove(target, source, size), 0;
}
int cuMemsetD8Async(void *memory, char value, size_t size, void *stream) {
    TRY(work(stream, memory));
    return size > SLOT || memset(memory, value, size), 0;
}
int cuPointerGetAttributes(unsigned count, int *attributes, int **out, void *address) {
    return *out[0] = liveness(address) ? 2 : 0, *out[1] = *out[2] = 0, *(void **)out[3] = address, refusal();
}

static atomic_int mappings;
int cuMemGetAllocationGranularity(size_t *out, void *properties, int option) { return *out = SLOT / 4, 0; }
int cuMemCreate(void *out, size_t size, void *properties, uint64_t flags) { return allocate(out, size); }
int cuMemRelease(void *chunk) { return end(chunk); }
int cuMemAddressReserve(void *out, size_t size) { return make(out); }
int cuMemAddressFree(void *address, size_t size) { return end(address); }
int cuMemMap(void *address, size_t size, size_t offset, void *chunk) {
    return work(NULL, chunk) ?: (live_handles++, mappings++, 0);
}
int cuMemUnmap(void *address, size_t size) {
    return health() ?: mappings ? (live_handles--, mappings--, 0) : INVALID_VALUE;
}
int cuMemSetAccess(void *address) { return effort(); }

int cuArray3DCreate_v2(void *out, size_t *extents) { return allocate(out, extents[0] * extents[1]); }
int cuArrayDestroy(void *array) { return end(array); }
int cuMemcpy3DAsync_v2(void *copy, void *stream) { return work(stream, NULL); }
int cuMipmappedArrayCreate(void *out) { return make(out); }
int cuMipmappedArrayDestroy(void *array) { return end(array); }
int cuTexObjectCreate(void *out) { return make(out); }
int cuTexObjectDestroy(void *texture) { return end(texture); }
int cuSurfObjectCreate(void *out) { return make(out); }
int cuSurfObjectDestroy(void *surface) { return end(surface); }
int cuTensorMapEncodeTiled(void *out) { return health(); }
int cuGraphicsGLRegisterBuffer(void *out) { return make(out); }
int cuGraphicsUnregisterResource(void *resource) { return end(resource); }

int cuDeviceGetDevResource(int device, Share *out, int type) {
    return *out = (Share){type, {0}, {type == 1 ? 40 : 0, 4, 2}}, 0;
}
int cuDevResourceGenerateDesc(intptr_t *out) { return *out = PRIMARY, effort(); }
int cuGreenCtxCreate(void *out) { return make(out); }
int cuGreenCtxDestroy(void *green) { return end(green); }
int cuCtxFromGreenCtx(char **out, char *green) { return *out = green + 8, need(green); }
int cuGreenCtxStreamCreate(void *out, void *green) { return need(green) ?: make(out); }

/* A node is its graph's handle plus its number. Nodes do nothing. */
static int let_go(UserObject *object) { return --object->count ? 0 : (queue(object->destroy, object->payload), end(object)); }
static int end_graph(Graph *graph) {
    TRY(need(graph));
    for (int i = 0; i < graph->count; i++) if (graph->kept[i]) let_go(graph->kept[i]);
    return end(graph);
}
static int keep(Graph *graph, UserObject *object) { return graph->kept[graph->count++ % MOST_KEPT] = object, 0; }
static int keep_all(Graph *graph, Graph *source) {
    for (int i = 0; i < source->count; i++) if (source->kept[i]) source->kept[i]->count++, keep(graph, source->kept[i]);
    return 0;
}
int cuUserObjectCreate(UserObject **out, void *payload, Callback destroy) {
    TRY(make(out));
    return (*out)->destroy = destroy, (*out)->payload = payload, (*out)->count = 1, 0;
}
int cuUserObjectRelease(UserObject *object) { return let_go(object); }
int cuGraphRetainUserObject(Graph *graph, UserObject *object) {
    return work(NULL, graph) ?: graph->count >= MOST_KEPT ? OUT_OF_MEMORY : keep(graph, object);
}
int cuGraphReleaseUserObject(Graph *graph, UserObject *object) {
    TRY(need(graph));
    for (int i = 0; i < graph->count; i++) if (graph->kept[i] == object) return graph->kept[i] = NULL, let_go(object);
    return INVALID_VALUE;
}
int cuGraphCreate(void *out, unsigned flags) { return make(out); }
int cuGraphDestroy(Graph *graph) { return end_graph(graph); }
int cuGraphInstantiateWithParams(Graph **out, Graph *graph) {
    return need(graph) ?: make(out) ?: keep_all(*out, graph);
}
int cuGraphExecDestroy(Graph *graph) { return end_graph(graph); }
int cuGraphLaunch(void *graph, void *stream) { return work(stream, graph); }
int cuGraphConditionalHandleCreate(uint64_t *out, void *graph) { return *out = 1, work(NULL, graph); }
int cuGraphAddNode_v2(char **out, char *graph, void *after, void *edges, size_t count, char *parameters) {
    static atomic_uint nodes;
    static __thread char *bodies[4];
    TRY(work(NULL, graph));
    if (*(int *)parameters == 13) {
        if (*(unsigned *)(parameters + 28) > 4) return INVALID_VALUE;
        for (int i = 0; i < 4; i++) bodies[i] = graph;
        *(char ***)(parameters + 32) = bodies;
    }
    return *out = graph + 1 + nodes++ % (SLOT - 1), 0;
}
int cuGraphMemAllocNodeGetParams(void *node) { return need(node); }
int cuGraphDestroyNode(void *node) { return need(node); }
int cuGraphNodeSetParams(void *node) { return work(NULL, node); }
int cuGraphExecNodeSetParams(void *graph, void *node) { return work(graph, node); }
