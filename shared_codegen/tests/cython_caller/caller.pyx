# An extension such as a client would write: it calls each library without the GIL.

from cuda.bindings cimport cydriver, cynvfatbin, cynvjitlink, cynvrtc, cynvvm, cyruntime

cdef extern from "Python.h":
    int PyGILState_Check()


def versions():
    cdef int runtime, nvrtc, nvvm, minor
    cdef unsigned int jitlink, fatbin, unsigned_minor
    with nogil:
        cyruntime.cudaRuntimeGetVersion(&runtime)
        cynvrtc.nvrtcVersion(&nvrtc, &minor)
        cynvvm.nvvmVersion(&nvvm, &minor)
        cynvjitlink.nvJitLinkVersion(&jitlink, &unsigned_minor)
        cynvfatbin.nvFatbinVersion(&fatbin, &unsigned_minor)
    return cydriver.CUDA_VERSION // 1000, runtime // 1000, nvrtc, jitlink, fatbin, nvvm


def launch_in_clusters(stream):
    cdef cydriver.CUlaunchAttribute attribute
    attribute.id = cydriver.CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION
    attribute.value.clusterDim.x = 2
    cdef cydriver.CUlaunchConfig config
    config.hStream = (<cydriver.CUstream*><size_t>stream.getPtr())[0]
    config.attrs = &attribute
    config.numAttrs = 1
    cdef cydriver.CUresult status
    with nogil:
        status = cydriver.cuLaunchKernelEx(&config, NULL, NULL, NULL)
    return status == cydriver.CUDA_SUCCESS


def graphics_types():
    """These need no OpenGL, EGL or VDPAU header."""
    cdef cydriver.CUeglFrame frame
    cdef cyruntime.GLuint buffer = 7
    frame.frame.pPitch[0] = NULL
    frame.frameType = cydriver.CU_EGL_FRAME_TYPE_PITCH
    return sizeof(frame), <int>frame.frameType, buffer, cyruntime.make_cudaExtent(1, 2, 3).depth


def check_link_option(const char* option):
    cdef cynvjitlink.nvJitLinkHandle handle = NULL
    cdef cynvjitlink.nvJitLinkResult status
    with nogil:
        status = cynvjitlink.nvJitLinkCreate(&handle, 1, &option)
        cynvjitlink.nvJitLinkDestroy(&handle)
    return status == cynvjitlink.NVJITLINK_SUCCESS


cdef void plain_callback(void* data) noexcept:
    pass


cdef void nogil_callback(void* data) noexcept nogil:
    pass


def queue_callbacks():
    cydriver.cuLaunchHostFunc(NULL, plain_callback, NULL)
    cydriver.cuLaunchHostFunc(NULL, nogil_callback, NULL)
    return [<size_t><void*>plain_callback, <size_t><void*>nogil_callback]


called_with = []


cdef void stream_callback(cydriver.CUstream stream, cydriver.CUresult status, void* data) noexcept:
    called_with.append((<size_t>stream, <int>status, <size_t>data, PyGILState_Check()))


def address_of_stream_callback():
    return <size_t><void*>stream_callback
