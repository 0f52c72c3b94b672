import pytest

from cuda.bindings import driver, utils


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1", True),
        (" Yes ", True),
        ("2", True),
        ("junk", True),
        ("0", False),
        ("00", False),
        ("OFF", False),
        ("-0", False),
    ],
)
def test_a_switch(monkeypatch, text, expected):
    monkeypatch.setenv("SOME_SWITCH", text)
    assert utils.envvar_bool("SOME_SWITCH", not expected) is expected


def test_a_blank_switch_gives_the_default(monkeypatch):
    monkeypatch.setenv("SOME_SWITCH", " ")
    assert (utils.envvar_bool("SOME_SWITCH"), utils.envvar_bool("SOME_SWITCH", True)) == (False, True)


@pytest.mark.parametrize(
    "ptx",
    [".version 8.8\n", "\ufeff// .version 1.0\r\n/* .version 2.0 */\r\n  .version\t8.8\r\n", b".version 8.8\n\0"],
)
def test_the_version_of_ptx(ptx):
    assert utils.get_ptx_ver(ptx) == "8.8"


def test_the_release_that_reads_ptx():
    assert [utils.get_minimal_required_cuda_ver_from_ptx_ver(isa) for isa in ("7.0", "8.6", "9.0")] == [
        11000,
        12070,
        13000,
    ]
    with pytest.raises(ValueError, match=r"99\.0"):
        utils.get_minimal_required_cuda_ver_from_ptx_ver("99.0")
    with pytest.raises(ValueError, match=r"no \.version directive"):
        utils.get_ptx_ver("// .version 8.8")


@pytest.mark.parametrize("value", [5, driver.CUdeviceptr(5), None])
def test_only_handles_have_a_native_handle(value):
    with pytest.raises(TypeError, match="obj: expected a handle"):
        utils.get_cuda_native_handle(value)


def test_nvvm_options():
    assert utils.check_nvvm_compiler_options(["-arch=compute_80", "-ftz=1"])
    assert utils.check_nvvm_compiler_options([])
    assert not utils.check_nvvm_compiler_options(["-no-such-option"])
