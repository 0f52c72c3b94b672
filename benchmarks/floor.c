/* The floor: launches from C, timed as timing_worker.py times them. It declares the little of CUDA that it needs.
   Each line in is a kernel's name and a number of threads, where 0 means this one. Each line out is seconds. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCH = 500, MAX_BATCHES = 1000, THREAD_BATCHES = 5, MAX_THREADS = 64, NON_BLOCKING = 1 };
static const double SAMPLE_SECONDS = 0.01;

static void *driver, *context, *function, *arguments[16];
static int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **);
static pthread_barrier_t barrier;

static void require(int holds, const char *what) {
    if (!holds) fprintf(stderr, "floor.c: %s failed\n", what), exit(1);
}

static void *find(const char *name) {
    void *address = dlsym(driver, name);
    require(address != NULL, name);
    return address;
}

#define CALL(name, types, ...) require(((int(*) types)find(#name))(__VA_ARGS__) == 0, #name)

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void *new_stream(void) {
    void *stream;
    CALL(cuCtxSetCurrent, (void *), context);
    CALL(cuStreamCreate, (void **, unsigned), &stream, NON_BLOCKING);
    return stream;
}

/* The time for each launch, without the wait that follows. */
static double run_batch(void *stream) {
    int status = 0;
    double start = now();
    for (int i = 0; i < BATCH; i++) status |= launch(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL);
    double seconds = now() - start;
    require(status == 0, "cuLaunchKernel");
    CALL(cuStreamSynchronize, (void *), stream);
    return seconds / BATCH;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double time_launch(void *stream) {
    double batches[MAX_BATCHES], end = now() + SAMPLE_SECONDS;
    int count = 0;
    do batches[count++] = run_batch(stream);
    while (count < MAX_BATCHES && now() < end);
    qsort(batches, count, sizeof *batches, ascending);
    return (batches[(count - 1) / 2] + batches[count / 2]) / 2;
}

typedef struct { pthread_t id; double start, end; } Thread;

static void *work(void *argument) {
    Thread *thread = argument;
    void *stream = new_stream();
    pthread_barrier_wait(&barrier);
    thread->start = now();
    for (int i = 0; i < THREAD_BATCHES; i++) run_batch(stream);
    thread->end = now();
    CALL(cuStreamDestroy_v2, (void *), stream);
    return NULL;
}

static double time_threads(int count) {
    Thread threads[MAX_THREADS];
    double start = 1e300, end = 0;
    require(count <= MAX_THREADS && !pthread_barrier_init(&barrier, NULL, count), "making a barrier");
    for (int i = 0; i < count; i++) require(!pthread_create(&threads[i].id, NULL, work, &threads[i]), "pthread_create");
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i].id, NULL);
        if (threads[i].start < start) start = threads[i].start;
        if (threads[i].end > end) end = threads[i].end;
    }
    pthread_barrier_destroy(&barrier);
    return (end - start) / (count * THREAD_BATCHES * BATCH);
}

int main(void) {
    void *module;
    uint64_t x, y;
    float a = 2;
    int n = 1, threads;
    char name[32];
    require((driver = dlopen("libcuda.so.1", RTLD_NOW)) != NULL, "loading the driver");
    launch = find("cuLaunchKernel");
    CALL(cuInit, (unsigned), 0);
    CALL(cuDevicePrimaryCtxRetain, (void **, int), &context, 0);
    void *stream = new_stream();
    CALL(cuModuleLoad, (void **, const char *), &module, getenv("BENCHMARK_CUBIN"));
    CALL(cuMemAllocAsync, (uint64_t *, size_t, void *), &x, 4, stream);
    CALL(cuMemAllocAsync, (uint64_t *, size_t, void *), &y, 4, stream);
    for (int i = 0; i < 16; i++) arguments[i] = (void *[]){&x, &y, &a, &n}[i % 4];

    cpu_set_t cores, last_core;
    sched_getaffinity(0, sizeof cores, &cores);
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &cores)) last--;
    CPU_ZERO(&last_core);
    CPU_SET(last, &last_core);
    while (scanf("%31s %d", name, &threads) == 2) {
        sched_setaffinity(0, sizeof cores, threads ? &cores : &last_core);
        CALL(cuModuleGetFunction, (void **, void *, const char *), &function, module, name);
        printf("%.6e\n", threads ? time_threads(threads) : time_launch(stream));
        fflush(stdout);
    }
    return 0;
}
