#pragma once
#include <stdint.h>
typedef uint32_t VdpDevice;
typedef uint32_t VdpVideoSurface;
typedef uint32_t VdpOutputSurface;
/* Really a function type. CUDA only passes its address on. */
typedef unsigned long long VdpGetProcAddress;
