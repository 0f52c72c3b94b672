"""How arguments reach a generated function: by position, by keyword or by default."""

import functools
import inspect
import pickle

import pytest

from cuda.bindings import driver, nvrtc, runtime


def test_keywords_go_to_their_own_parameters():
    built_name = "".join(["h"])
    for extent in runtime.make_cudaExtent(1, d=3, h=2), runtime.make_cudaExtent(d=3, **{built_name: 2}, w=1):
        assert (extent.width, extent.height, extent.depth) == (1, 2, 3)


@pytest.mark.parametrize(
    ("positional", "keywords", "words"),
    [
        ((1, 2), {}, "is missing the argument 'd'"),
        ((), {"h": 1, "d": 1}, "is missing the argument 'w'"),
        ((1, 2, 3, 4), {}, "takes 3 arguments, but 4 were given"),
        ((1,) * 100, {"w": 1}, "takes 3 arguments, but 100 were given"),
        ((1, 2), {"w": 1}, "got multiple values for argument 'w'"),
        *(((1, 2), {name: 1}, "got an unexpected keyword") for name in ("", "dd", "d)", "d\0", "\u0164", "\ud800")),
    ],
)
def test_a_wrong_call_names_the_function_and_the_argument(positional, keywords, words):
    with pytest.raises(TypeError, match=rf"make_cudaExtent\(\) {words}"):
        runtime.make_cudaExtent(*positional, **keywords)


def test_a_function_with_no_parameters_refuses_arguments():
    assert nvrtc.nvrtcVersion(**{})[0] == 0
    with pytest.raises(TypeError, match="takes 0 arguments"):
        nvrtc.nvrtcVersion(1)


def test_a_function_is_known_by_its_name():
    function = driver.cuMemAlloc
    assert (function.__name__, function.__qualname__, function.__module__) == (*["cuMemAlloc"] * 2, driver.__name__)
    assert pickle.loads(pickle.dumps(function)) is function
    assert str(inspect.signature(functools.wraps(function)(lambda: None))) == "(bytesize)"
