import importlib.util

import pytest
from machine import MAJOR, run_python

only_12 = pytest.mark.skipif(MAJOR != 12, reason="only CUDA 12 has these")


@only_12
@pytest.mark.parametrize(
    ("old", "new", "name"),
    [("cuda", "driver", "cuInit"), ("cudart", "runtime", "cudaStream_t"), ("nvrtc", "nvrtc", "nvrtcResult")],
)
def test_an_old_module_warns_and_is_the_new_one(old, new, name):
    code = f"""
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            from cuda import {old} as old, c{old} as old_c
        from cuda.bindings import {new} as new, cy{new} as new_c
        print(old.{name} is new.{name}, old_c.__pyx_capi__ is new_c.__pyx_capi__)
        print([(warning.category.__name__, warning.filename) for warning in caught])
    """
    assert run_python(code) == f"True True\n{[('FutureWarning', '<string>')] * 2}"


@only_12
def test_the_namespace_has_a_version():
    code = "import cuda, cuda.bindings; print(cuda.__version__ == cuda.bindings.__version__, hasattr(cuda, 'nothing'))"
    assert run_python(code, "-Wignore::FutureWarning") == "True False"


def test_only_major_12_has_them():
    assert (importlib.util.find_spec("cuda.cudart") is not None) == (MAJOR == 12)
