"""These programs use only what NVIDIA's packages offer too, as each runs on both."""

import importlib
import pkgutil

import pytest

from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch

# The wait makes a reader that is not ordered after the kernel see the old values.
SOURCE = """
extern "C" __global__ void add_late(int* values, int amount) {
    for (long long start = clock64(); clock64() - start < 200000000;) {}
    values[threadIdx.x] += amount;
}
"""


@pytest.fixture
def device():
    device = Device(0)
    device.set_current()
    yield device
    device.sync()


@pytest.fixture
def add_late(device):
    """Adds to 32 integers at an address, about a tenth of a second from now."""
    kernel = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin").get_kernel("add_late")
    return lambda stream, address, amount: launch(stream, LaunchConfig(grid=1, block=32), kernel, address, amount)


@pytest.fixture
def import_all():
    """Imports a package's modules, except those with one of `without` in their name, and returns their names."""

    def walk(name, without=()):
        module = importlib.import_module(name)
        children = [child.name for child in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}.")]
        wanted = [child for child in children if not any(word in child for word in without)]
        return [name, *(found for child in wanted for found in walk(child, without))]

    return walk
