import pytest

import cuda.pathfinder
from bindgen.sections import groups_in
from cuda.bindings import driver, nvrtc, runtime, utils, v2

HEADER = r"""
#define cuMemAlloc cuMemAlloc_v2
/** \defgroup OUTER Outer
 * @{ */
/** \brief Not this one. */
int cuInit(int flags);
/** \defgroup INNER Inner
 * @{ */
/**
 * \brief Takes \p bytesize bytes, unlike ::cuInit() or std::min.
 *
 * \param[out] dptr - Où
 * \return ::CUDA_SUCCESS
 */
#if 1 /* a remark */
int CUDAAPI cuMemAlloc_v2(void **dptr, int bytesize);
#endif
/** \ingroup ELSEWHERE */
int moved(void);
/** @} */
int cuMemFree(void *dptr);
/** @} */
int loose(void);
"""


@pytest.fixture(params=["\n", "\r\n"], ids=["LF", "CRLF"])
def header(request, tmp_path, monkeypatch):
    path = tmp_path / "an include folder" / "cuda.h"
    path.parent.mkdir()
    path.write_text(HEADER, "utf-8-sig", newline=request.param)
    monkeypatch.setattr(cuda.pathfinder, "find_nvidia_header_directory", lambda part, cuda_major: str(path.parent))
    return path


def test_groups_nest(header):
    assert groups_in(header) == {
        "cuInit": "OUTER",
        "cuMemAlloc_v2": "INNER",
        "moved": "ELSEWHERE",
        "cuMemFree": "OUTER",
    }


def test_a_docstring_links_to_the_section():
    assert "/cuda-driver-api/group__CUDA__MEMOP.html" in driver.cuStreamWaitValue32.__doc__
    assert "/cuda-runtime-api/group__CUDART__MEMORY.html" in runtime.cudaMalloc.__doc__


def test_the_description_is_the_comment_without_its_markup(header):
    from cuda.bindings.v2.driver import mem_alloc_v2

    expected = "Takes bytesize bytes, unlike cuInit() or std::min.\n\ndptr: Où\nReturns CUDA_SUCCESS"
    assert utils.describe(driver.cuMemAlloc) == utils.describe(mem_alloc_v2) == expected


def test_what_cannot_be_described(header):
    with pytest.raises(LookupError, match=r"cuda\.h does not describe cuCtxSynchronize"):
        utils.describe(driver.cuCtxSynchronize)
    with pytest.raises(FileNotFoundError, match=r"nvrtcVersion is described in nvrtc\.h"):
        utils.describe(nvrtc.nvrtcVersion)
    for value in ("cuMemAlloc", print, v2, driver.CUstream):
        with pytest.raises(TypeError, match="function must be"):
            utils.describe(value)


@pytest.mark.parametrize(
    ("function", "parameter"),
    [(driver.cuStreamWaitValue32, "addr"), (runtime.cudaMalloc, "devPtr"), (nvrtc.nvrtcCompileProgram, "numOptions")],
)
def test_the_installed_headers(function, parameter):
    assert f"\n{parameter}: " in utils.describe(function)
