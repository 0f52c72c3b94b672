import pytest
from machine import run_python

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize("per_thread", ["0", "1"])
def test_the_driver_serves_the_very_functions_that_it_exports(per_thread):
    """So the release that is asked for picks the version that the header declares."""
    code = """
        import ctypes
        from cuda.bindings._internal import _loader, _marshal, driver
        find, seen = _loader.find_addresses, []
        _loader.find_addresses = lambda *arguments: seen.extend(arguments[1]) or find(*arguments)
        driver._inspect_function_pointers()
        library = ctypes.CDLL("libcuda.so.1")._handle
        served = _marshal.find_entry_points(*_marshal.find_symbols(library, ("cuGetProcAddress_v2",)), tuple(seen))
        exported = _marshal.find_symbols(library, tuple(symbol for symbol, _ in seen))
        print(sum(map(bool, served)) > 400, [row for row, *pair in zip(seen, served, exported) if len(set(pair)) > 1])
    """
    assert run_python(code, CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM=per_thread) == "True []"
