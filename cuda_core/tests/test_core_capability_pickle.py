import pickle

from cuda.core._utils import cuda_utils


def test_it_is_pickled_under_the_name_that_numbas_caches_hold():
    stored = b"ccuda.core._utils.cuda_utils\nComputeCapability\n"
    assert stored in pickle.dumps(cuda_utils.ComputeCapability(9, 0), 2)
    assert pickle.loads(stored + b"(I9\nI0\ntR.")._asdict() == {"major": 9, "minor": 0}
