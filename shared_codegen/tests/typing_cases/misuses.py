"""Checked by mypy, never run: it must reject each marked line, and no other."""

from cuda.bindings import driver, nvrtc, nvvm

driver.cuInit("0")  # misuse
driver.cuMemAlloc()  # misuse
driver.cuMemAlloc(size=8)  # misuse
pointer: driver.CUdeviceptr = driver.cuMemAlloc(8)  # misuse
status, first, second = driver.cuMemAlloc(8)  # misuse
driver.cuStreamSynchronize(driver.CUevent())  # misuse
driver.cuMemFree(driver.CUstream())  # misuse
driver.cuMemcpy2D(driver.CUDA_MEMCPY3D())  # misuse
driver.cuMemcpyHtoD(0, "text", 4)  # misuse
driver.cuModuleLoad(5)  # misuse
driver.cuGraphAddEmptyNode(0, [driver.CUgraph()], 1)  # misuse
driver.cuLaunchKernelEx(None, 0, [1, 2], 0)  # misuse
driver.CUlaunchConfig().gridDimx = 1  # misuse
driver.CUlaunchConfig().attrs = [1]  # misuse
nvrtc.nvrtcCompileProgram(0, 1, [1])  # misuse
nvvm.compile_program("program", 0, [])  # misuse
