from cuda cimport ccuda, ccudart, cnvrtc


def versions():
    cdef int driver, runtime, major, minor
    with nogil:
        ccuda.cuDriverGetVersion(&driver)
        ccudart.cudaRuntimeGetVersion(&runtime)
        cnvrtc.nvrtcVersion(&major, &minor)
    return driver, runtime // 1000, major
