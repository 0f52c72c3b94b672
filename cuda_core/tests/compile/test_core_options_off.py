"""Options that are switched off with False, or on with something other than True."""

import io

import numpy as np
import pytest
from compile_support import ARCH, ELF_MAGIC, PTX_STORE, STORE, build, needs_nvjitlink, needs_nvrtc, options, ours_only

from cuda.core import LinkerOptions

LISTS = "ptxas_options undefine_macro include_path pre_include"
OTHERS = (
    "define_macro std optimization_info diag_error diag_suppress diag_warn time fdevice_time_trace frandom_seed "
    "ofast_compile create_pch use_pch pch_dir extra_sources"
)


def flags(**settings):
    return options(**settings).as_bytes("nvrtc")


@pytest.mark.parametrize("off", [False, np.False_, 0, []])
def test_a_list_that_is_off(off):
    assert flags(**dict.fromkeys(LISTS.split(), off)) == flags()
    linker = LinkerOptions(arch=ARCH, kernels_used=off, variables_used=off, ptxas_options=off)
    assert linker.as_bytes() == LinkerOptions(arch=ARCH).as_bytes()


@ours_only
@needs_nvrtc
@pytest.mark.parametrize("off", [False, np.False_, []])
def test_any_other_option_that_is_off(tmp_path, monkeypatch, off):
    monkeypatch.chdir(tmp_path)
    settings = dict.fromkeys(OTHERS.split(), off)
    assert flags(**settings) == flags()
    assert build(STORE, **settings).code.startswith(ELF_MAGIC) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(("value", "meaning"), [(2, True), ("1", True), (np.True_, True), ("", False), ((), False)])
def test_a_switch_goes_by_truth(value, meaning):
    assert flags(lineinfo=value, ftz=value) == flags(lineinfo=meaning, ftz=meaning) != flags()


def test_a_float_with_no_fraction_is_a_count():
    assert b"-split-compile=4" in LinkerOptions(arch=ARCH, split_compile=8 / 2).as_bytes()


@needs_nvrtc
def test_true_is_the_name_of_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert build(STORE, time=True).code.startswith(ELF_MAGIC)
    assert (tmp_path / "True").stat().st_size > 0


@ours_only
@needs_nvjitlink
@pytest.mark.parametrize("time", [False, True])
def test_timing_a_ptx_program(time):
    logs = io.StringIO()
    build(PTX_STORE, code_type="ptx", logs=logs, time=time)
    assert ("time" in logs.getvalue()) == time
