// What is not simulated. The symbols exist because NVIDIA's cuda.core refuses a driver that lacks some of them.
#include "calls.h"

#define UNSUPPORTED(symbol) \
    DRIVER(symbol, PLAIN) { throw Failure{CUDA_ERROR_NOT_SUPPORTED}; }

UNSUPPORTED(cuLinkCreate_v2)
UNSUPPORTED(cuLinkDestroy)
// This one needs a newer GPU than the simulated ones.
UNSUPPORTED(cuTensorMapEncodeIm2colWide)
