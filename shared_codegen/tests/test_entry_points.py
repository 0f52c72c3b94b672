"""Drivers, and tools in front of them, that serve functions through `cuGetProcAddress`."""

import os
import subprocess

import pytest
from machine import MAJOR, run_python

# Each version of a function returns its own number as its status. It proves nothing about a real driver.
_DRIVER = """
#include <stdlib.h>
#include <string.h>
#define VERSION(number) static int version_##number(void) { return number; }
VERSION(1) VERSION(2) VERSION(3) VERSION(11) VERSION(12)
static int get_version(int *release) { *release = atoi(getenv("RELEASE")); return 0; }
static const struct { const char *name; int since, flags; void *function; } rows[] = {
    {"cuDriverGetVersion", 2020, 0, get_version},
    {"cuMemFree", 2000, 0, version_1}, {"cuMemFree", 3020, 0, version_2}, {"cuMemFree", 99000, 0, version_3},
    {"cuStreamGetCtx", 9020, 0, version_1}, {"cuStreamGetCtx", 12050, 0, version_2},
    {"cuStreamGetCtx", 9020, 2, version_11}, {"cuStreamGetCtx", 12050, 2, version_12},
    {"cuLibraryGetKernelCount", 12040, 0, version_1},
};
int LOOK_UP(const char *name, void **function, int release, unsigned long long flags) {
    if (release > atoi(getenv("RELEASE"))) abort();
    *function = NULL;
    for (int i = 0; i < sizeof rows / sizeof *rows; i++)
        if (!strcmp(name, rows[i].name) && rows[i].since <= release && rows[i].flags <= flags)
            *function = rows[i].function;
    return 0;
}
int cuInit(void) { return 4; }
int cuMemFree_v2(void) { return 5; }
"""
_CARELESS_TOOL = """
#include <string.h>
int cuStreamGetCtx(void) { return 1; }
int cuStreamGetCtx_v2(void) { return 2; }
int cuGetProcAddress_v2(const char *name, void **function) {
    *function = strcmp(name, "cuStreamGetCtx") ? NULL : cuStreamGetCtx;
    return 0;
}
"""
_CALLS = """
    from cuda.bindings import driver
    from cuda.bindings._internal.utils import FunctionNotFoundError
    for name in "cuInit cuMemFree cuStreamGetCtx cuStreamGetCtx_v2 cuLibraryGetKernelCount".split():
        try:
            print(int(getattr(driver, name)(0)[0]), end=" ")
        except FunctionNotFoundError:
            print("missing", end=" ")
"""


def answers(folder, source, **environment):
    command = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    return run_python(_CALLS, LD_LIBRARY_PATH=str(folder), **environment)


@pytest.mark.parametrize(
    ("look_up", "release", "per_thread", "expected"),
    [
        ("cuGetProcAddress_v2", MAJOR * 1000 + 90, "0", "4 2 1 2 1"),
        ("cuGetProcAddress_v2", 99000, "0", "4 2 1 2 1"),
        ("cuGetProcAddress_v2", 99000, "1", "4 2 11 12 1"),
        ("cuGetProcAddress_v2", 12040, "0", "4 2 1 missing 1"),
        ("cuGetProcAddress_v2", 12040, "1", "4 2 11 missing 1"),
        ("cuGetProcAddress", 11080, "0", "4 2 1 missing missing"),
    ],
)
def test_each_function_is_the_version_that_the_header_declares(tmp_path, look_up, release, per_thread, expected):
    environment = {"RELEASE": str(release), "CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM": per_thread}
    assert answers(tmp_path, _DRIVER.replace("LOOK_UP", look_up), **environment) == expected


def test_a_tool_that_ignores_the_release_gives_no_older_version(tmp_path):
    assert answers(tmp_path, _CARELESS_TOOL) == "missing missing 1 2 missing"
