"""CUPTI: the real library as far as it goes on this machine, and the stand-in for what the overrides claim."""

import ctypes
import importlib.metadata

import pytest
from machine import MAJOR, has_driver, run_python

from cuda.bindings import __version__, cupti
from cuda.bindings._internal import cupti as loader

needs_answers = pytest.mark.skipif(MAJOR > 12 and not has_driver(), reason="this CUPTI answers only beside a driver")
# PyTorch may have brought an older CUPTI, which lacks functions and writes shorter records.
WHEEL, RELEASE = {12: ("nvidia-cuda-cupti-cu12", "12.9."), 13: ("nvidia-cuda-cupti", "13.5.")}[MAJOR]
needs_our_release = pytest.mark.skipif(
    not any(wheel.version.startswith(RELEASE) for wheel in importlib.metadata.distributions(name=WHEEL)),
    reason=f"{WHEEL} {RELEASE}* is not installed",
)
Attribute = cupti.ActivityAttribute


@needs_our_release
def test_the_real_library_has_every_function():
    addresses = loader._inspect_function_pointers()
    assert len(addresses) > 45 and all(addresses.values())


@needs_answers
def test_the_real_library_names_its_version_results_and_callbacks():
    assert (18 if MAJOR == 12 else 130000) <= cupti.get_version() <= cupti.CUPTI_API_VERSION
    assert cupti.get_result_string(cupti.Result.ERROR_INVALID_KIND) == "CUPTI_ERROR_INVALID_KIND"
    launch = cupti.driver_api_trace_cbid.cuLaunchKernel
    assert cupti.get_callback_name(cupti.CallbackDomain.DRIVER_API, launch) == "cuLaunchKernel"


@needs_answers
@needs_our_release
def test_the_real_library_steps_over_records_of_our_sizes():
    names = ["Kernel9", "Memcpy6", "MemcpyPtoP4", "Memset4"]
    names = names if MAJOR == 12 else ["Kernel13", "Memcpy7", "MemcpyPtoP5", "Memset5"]
    kinds = [cupti.ActivityKind[name] for name in ("CONCURRENT_KERNEL", "MEMCPY", "MEMCPY2", "MEMSET")]
    records = [getattr(cupti, f"Activity{name}")() for name in names]
    for record, kind in zip(records, kinds, strict=True):
        record.kind, record.end = kind, 100 + kind
    buffer, address = bytearray(b"".join(map(bytes, records))), 0
    for record in records:
        address = cupti.activity_get_next_record(buffer, len(buffer), address)
        assert type(record).from_ptr(address) == record
    with pytest.raises(cupti.cuptiError, match="MAX_LIMIT_REACHED"):
        cupti.activity_get_next_record(buffer, len(buffer), address)


def test_a_failure_of_the_real_library_raises_with_its_status():
    with pytest.raises(cupti.cuptiError) as raised:
        cupti.unsubscribe(0)
    assert cupti.Result(raised.value.status).name in str(raised.value)


def test_without_the_library_the_error_names_an_extra_that_brings_it():
    code = """
        import cuda.pathfinder
        from cuda.bindings import cupti
        def find_nothing(name, cuda_major):
            raise cuda.pathfinder.DynamicLibNotFoundError(f"looked for {name}")
        cuda.pathfinder.load_nvidia_dynamic_lib = find_nothing
        try:
            cupti.get_version()
        except cuda.pathfinder.DynamicLibNotFoundError as error:
            print(error)
    """
    assert run_python(code).endswith(f'pip install "cuda-bindings[cupti]=={__version__}"\nlooked for cupti')
    assert f'cuda-toolkit[cupti]=={MAJOR}.*; extra == "cupti"' in importlib.metadata.requires("cuda-bindings")


def test_importing_loads_neither_the_library_nor_numpy():
    code = """
        import sys
        from cuda.bindings import cupti
        print({"numpy", "cuda.pathfinder"} & set(sys.modules), "libcupti" in open("/proc/self/maps").read())
    """
    assert run_python(code) == "set() False"


@pytest.mark.parametrize(
    ("attribute", "width"),
    [
        (Attribute.DEVICE_BUFFER_SIZE, 8),
        (Attribute.DEVICE_BUFFER_POOL_LIMIT, 8),
        (Attribute.ZEROED_OUT_ACTIVITY_BUFFER, 1),
    ],
)
def test_an_attribute_goes_with_its_own_width(standin, attribute, width):
    seen = []
    standin("cupti").on_call(lambda call: seen.append((call.items(1, ctypes.c_size_t, 1), call.read(2, width))))
    cupti.activity_set_attribute(attribute, 1)
    assert seen == [([width], (1).to_bytes(width, "little"))]


def test_a_kernels_record_reads_its_name_and_the_byte_of_its_bit_fields():
    record = cupti.ActivityKernel9()
    record.name, record.cache_config.both = "scale", 0x21
    assert (cupti.ActivityKernel9.from_ptr(record.ptr).name, bytes(record)[4]) == ("scale", 0x21)


@pytest.mark.gpu
def test_a_subscriber_is_called_for_a_driver_call():
    code = """
        import ctypes
        from cuda.bindings import cupti, driver
        driver.cuInit(0)
        assert cupti.CallbackDomain.DRIVER_API in cupti.supported_domains()[1].tolist()
        seen = []
        @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint32, ctypes.c_void_p)
        def callback(data, domain, which, details):
            seen.append((data, cupti.CallbackData.from_ptr(details).function_name))
        subscriber = cupti.subscribe(ctypes.cast(callback, ctypes.c_void_p).value, 42)
        which = cupti.driver_api_trace_cbid.cuDeviceGetCount
        cupti.enable_callback(1, subscriber, cupti.CallbackDomain.DRIVER_API, which)
        driver.cuDeviceGetCount()
        cupti.unsubscribe(subscriber)
        print(seen)
    """
    assert run_python(code) == str([(42, "cuDeviceGetCount")] * 2)
