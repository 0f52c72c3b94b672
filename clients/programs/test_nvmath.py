import cupy
import numpy as np
import nvmath
import pytest

from cuda import pathfinder
from cuda.core import Program, ProgramOptions

MATRIX = np.array([[2.0, 0.0, 1.0], [0.0, 4.0, 0.0], [3.0, 0.0, 8.0]])


def test_its_modules_import(import_all):
    # These need libmathdx, NCCL, NVSHMEM or a drawing library.
    imported = import_all("nvmath", without=[".device", "distributed", "_drawer"])
    assert {"nvmath.sparse.ust._jit", "nvmath.internal.memory", "nvmath.bindings.cublasLt"} <= {*imported}


@pytest.mark.gpu
def test_it_compiles_to_ptx():
    from nvmath._utils import get_nvrtc_build_id

    assert get_nvrtc_build_id() == get_nvrtc_build_id(minimal=False) > 0


@pytest.mark.gpu
def test_it_loads_a_library_through_pathfinder():
    assert nvmath.bindings.cufft.get_version() >= 12000
    assert pathfinder.load_nvidia_dynamic_lib("cufft").abs_path.endswith("libcufft.so.12")


# NumPy operands go through nvmath's own buffers, which it makes with cuda.core.
@pytest.mark.gpu
@pytest.mark.parametrize("module", [np, cupy])
def test_an_fft(module):
    signal = np.arange(48).reshape(6, 8).astype(np.complex128).T
    result = nvmath.fft.fft(module.asarray(signal), execution="cuda")
    np.testing.assert_allclose(cupy.asnumpy(result), np.fft.fftn(signal), atol=1e-9)


@pytest.mark.gpu
@pytest.mark.parametrize("module", [np, cupy])
def test_a_matrix_product(module):
    product = nvmath.linalg.advanced.matmul(module.asarray(MATRIX), module.asarray(MATRIX.T))
    assert product.tolist() == (MATRIX @ MATRIX.T).tolist()


@pytest.mark.gpu
def test_a_planned_product_on_a_stream(device):
    stream, operand = device.create_stream(), MATRIX.copy()
    with nvmath.linalg.advanced.Matmul(operand, operand, stream=stream) as product:
        product.plan(stream=stream)
        assert product.execute(stream=stream).tolist() == (MATRIX @ MATRIX).tolist()


def sparse_tensor():
    import cupyx.scipy.sparse
    from nvmath.sparse.ust import Tensor

    return Tensor.from_package(cupyx.scipy.sparse.csr_matrix(cupy.asarray(MATRIX)))


# From here on nvmath compiles, links and launches kernels of its own, with Python's integers for every argument.
@pytest.mark.gpu
def test_a_generated_sparse_product():
    from nvmath.sparse.ust import Tensor

    dense, result = cupy.asarray(MATRIX), cupy.zeros((3, 3))
    operands = sparse_tensor(), Tensor.from_package(dense), Tensor.from_package(result)
    product = nvmath.sparse.matmul(*operands, options={"codegen": True})
    assert product.to_package().tolist() == (MATRIX @ MATRIX).tolist()


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("parameters", "term", "expected"),
    [("", "1", [3, 2, 5, 4, 9]), (", int row, int column", "10 * row + column", [2, 3, 15, 23, 30])],
)
def test_a_function_applied_to_a_sparse_tensor(device, parameters, term, expected):
    source = f'extern "C" __device__ double apply(double value{parameters}) {{ return value + {term}; }}'
    options = ProgramOptions(arch=f"sm_{device.arch}", link_time_optimization=True)
    tensor = sparse_tensor()
    tensor.set_kernel(Program(source, "c++", options).compile("ltoir").code, with_indices=bool(parameters))
    tensor.run_kernel()
    assert tensor.to_package().data.tolist() == expected


@pytest.mark.gpu
def test_a_python_function_applied_to_a_sparse_tensor():
    tensor = sparse_tensor()
    tensor.set_kernel(lambda value: value * value, with_indices=False)
    tensor.run_kernel()
    assert tensor.to_package().data.tolist() == [4, 1, 16, 9, 64]
