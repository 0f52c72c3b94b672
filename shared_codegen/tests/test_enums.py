import copy
import ctypes
import pickle

import pytest

from cuda.bindings import driver, runtime
from cuda.bindings._internal._fast_enum import FastEnum, FastEnumMetaclass
from cuda.bindings.driver import CUresult


def test_a_member_is_an_int_with_a_name():
    member = CUresult.CUDA_ERROR_OUT_OF_MEMORY
    assert isinstance(member, int) and isinstance(member, FastEnum) and isinstance(CUresult, FastEnumMetaclass)
    assert (member, member.name, member.value, type(member.value)) == (2, "CUDA_ERROR_OUT_OF_MEMORY", 2, int)
    assert repr(member) == str(member) == f"{member}" == "<CUresult.CUDA_ERROR_OUT_OF_MEMORY: 2>"
    assert "CUDA_ERROR_OUT_OF_MEMORY" in member.__doc__ != CUresult.__doc__
    assert not CUresult.CUDA_SUCCESS
    assert type(member | 1) is int


def test_the_class_looks_members_up():
    assert CUresult(2) is CUresult["CUDA_ERROR_OUT_OF_MEMORY"] is CUresult.__members__["CUDA_ERROR_OUT_OF_MEMORY"]
    assert 2 in CUresult and 12345 not in CUresult
    assert list(CUresult)[:2] == [0, 1] and len(CUresult) == len(list(CUresult))
    assert "CUDA_SUCCESS" in dir(CUresult)
    assert (repr(CUresult), CUresult.__module__) == ("<enum 'CUresult'>", "cuda.bindings.driver")
    with pytest.raises(ValueError, match="12345 is not a valid CUresult"):
        CUresult(12345)
    with pytest.raises(KeyError):
        CUresult["NOTHING"]


def test_a_second_name_is_an_alias():
    flags = driver.CUctx_flags
    assert flags.CU_CTX_BLOCKING_SYNC is flags.CU_CTX_SCHED_BLOCKING_SYNC
    assert flags.CU_CTX_BLOCKING_SYNC.name == "CU_CTX_SCHED_BLOCKING_SYNC"
    assert runtime.cudaStreamAttrID.cudaLaunchAttributePriority == 8


def test_members_survive_pickle_and_copy():
    member = runtime.cudaMemcpyKind.cudaMemcpyDefault
    assert pickle.loads(pickle.dumps(member)) is copy.deepcopy(member) is member
    stored = b"ccuda.bindings.driver\nCUresult\n(I2\ntR."
    assert pickle.loads(stored) is CUresult.CUDA_ERROR_OUT_OF_MEMORY
    with_nvidias_state = b"\x80\x02ccuda.bindings.driver\nCUresult\n(I2\nt\x81(V_name\nVany\ndb."
    assert pickle.loads(with_nvidias_state) is CUresult.CUDA_ERROR_OUT_OF_MEMORY


def test_a_class_statement_defines_members():
    class Colour(FastEnum):
        """Colours."""

        RED = (1, "Like blood.")
        GREEN = 2

    assert list(Colour) == [Colour.RED, Colour.GREEN] == [1, 2]
    assert (Colour.__doc__, Colour(1).__doc__, Colour.GREEN.name) == ("Colours.", "Like blood.", "GREEN")


def test_values_from_a_newer_library_stay_usable(standin):
    library = standin("driver")
    library.on_call(lambda call: call.returns(4242))
    status, count = driver.cuDeviceGetCount()
    assert (status, status.value, status.name, count) == (4242, 4242, "UNKNOWN_4242", None)
    assert isinstance(status, CUresult) and pickle.loads(pickle.dumps(status)) == 4242

    library.on_call(lambda call: call.write(1, ctypes.c_int(99)))
    assert driver.cuStreamIsCapturing(0) == (0, 99)

    location = driver.CUmemLocation()
    location.type = 77
    assert location.type == 77 and "77" in repr(location)
