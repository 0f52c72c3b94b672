// The only kernels that have an effect on the simulated driver, which holds a twin of each. Compile them with NVRTC.
extern "C" {
__global__ void witness_count(int* total) { atomicAdd(total, 1); }
__global__ void witness_add(int* total, int amount) { atomicAdd(total, amount); }

// These are for one thread.
__global__ void witness_append(int* digits, int digit) { *digits = *digits * 10 + digit; }
__global__ void witness_add_from(int* total, const int* amount) { *total += *amount; }
__global__ void witness_stall() { for (long long start = clock64(); clock64() - start < 200000000;) {} }

#ifdef CONDITIONS
__device__ __cudart_builtin__ void CUDARTAPI cudaGraphSetConditional(cudaGraphConditionalHandle, unsigned int);
__global__ void witness_choose(cudaGraphConditionalHandle condition, const int* value) {
    cudaGraphSetConditional(condition, *value);
}
__global__ void witness_count_down(cudaGraphConditionalHandle condition, int* left) {
    cudaGraphSetConditional(condition, --*left);
}
#endif

#ifdef ECHOED
__global__ void witness_echo(char before, ECHOED value, ECHOED* out) { *out = value; }
#endif
}

#ifdef CONSTANT
__constant__ int witness_weight = 5;
template <int> __global__ void witness_weigh(int* out) { *out = witness_weight; }
#endif

#ifdef VARIABLE
__device__ int witness_total = 100;
template <int> __global__ void witness_tally() { atomicAdd(&witness_total, 1); }
#endif

#ifdef TEMPLATE
template <class T> __global__ void witness_echo_of(char before, T value, void* out) { memcpy(out, &value, sizeof value); }
#endif
