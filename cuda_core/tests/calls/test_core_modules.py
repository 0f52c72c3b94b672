"""The kernels of a module share its variables."""

import ctypes
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import simulator
from simulator.witnesses import SOURCE

import cuda.core

pytestmark = [pytest.mark.ours_only, pytest.mark.usefixtures("device")]

CONSTANT, VARIABLE = "#define CONSTANT\n", "#define VARIABLE\n"


def weight(module, instance):
    out = cuda.core.zeros((), "i4")
    module["witness_weigh", instance](out, threads=1)
    return out.to_numpy()


def captured(stream, kernel, *arguments):
    builder = stream.create_graph_builder().begin_building()
    kernel(*arguments, threads=1, stream=builder)
    return builder.end_building().complete()


def test_variables_are_read_and_written_by_their_types():
    module = cuda.core.compile_module("""
    struct Pair { int a; float b; };
    __constant__ float weights[2][3] = {{1, 2, 3}};
    namespace ops { __device__ unsigned char small = 7; }
    __device__ int2 vectors[2]; __device__ Pair pair; __managed__ double shared; __device__ const int fixed = 3;
    __global__ void use(const void** p) {
        p[0] = weights; p[1] = &ops::small; p[2] = vectors; p[3] = &pair; p[4] = &shared; p[5] = &fixed;
    }
    """)
    variables = module.globals
    assert list(variables) == ["fixed", "ops::small", "pair", "shared", "vectors", "weights"]
    assert variables["weights"].tolist() == [[1, 2, 3], [0, 0, 0]] and variables["weights"].dtype == "f4"
    assert variables["ops::small"] == 7 and variables["fixed"] == 3
    values = {"weights": np.arange(6.0).reshape(3, 2).T, "ops::small": 8 / 2, "vectors": [[1, 2], [3, 4]], "shared": 2}
    for name, value in values.items():
        variables[name] = value
        assert np.array_equal(variables[name], value)
    variables["pair"] = record = np.array((1, 2), "i4,f4")
    assert variables["pair"].tobytes() == record.tobytes()
    for name, value, error, words in (
        ("weights", np.ones(6), ValueError, r"shape \(6,\), where \(2, 3\)"),
        ("weights", 1e39, ValueError, "does not fit float32"),
        ("ops::small", -1, ValueError, "holds -1, which does not fit uint8"),
        ("ops::small", 0.5, ValueError, "must be an integer, not 0.5"),
        ("shared", "2", TypeError, "cannot be converted"),
        ("pair", ctypes.c_int(), ValueError, "4 bytes, where 8"),
        ("pair", 1, TypeError, "is a struct"),
        ("fixed", 4, TypeError, "fixed is const"),
        ("wieghts", 1, KeyError, "no variable wieghts. It has fixed"),
    ):
        with pytest.raises(error, match=words):
            variables[name] = value
    assert all(np.array_equal(variables[name], value) for name, value in values.items())
    with pytest.raises(ValueError, match="read-only"):
        variables["weights"][0] = 1


def test_a_wrong_name_is_refused_without_spoiling_a_capture(device):
    variables = cuda.core.compile_module(VARIABLE + SOURCE).globals
    builder = device.create_graph_builder().begin_building()
    with pytest.raises(KeyError, match="no variable absent"):
        variables["absent"]
    with pytest.raises(KeyError, match="no variable absent"):
        variables["absent"] = 1
    builder.end_building().complete()


def test_access_waits_for_kernels_on_any_stream(stream, stall):
    module = cuda.core.compile_module(VARIABLE + SOURCE, instances=[("witness_tally", 1)])
    for _ in range(2):
        stall(stream)
        module["witness_tally", 1](threads=3, stream=stream)
        assert module.globals["witness_total"] == 103
        stall(stream)
        module["witness_tally", 1](threads=3, stream=stream)
        module.globals["witness_total"] = 100


def test_late_instances_share_constants_with_earlier_ones_and_their_graphs(stream):
    module, out = cuda.core.compile_module(CONSTANT + SOURCE), cuda.core.zeros((), "i4")
    assert weight(module, 1) == 5
    graph = captured(stream, module["witness_weigh", 1], out)
    module.globals["witness_weight"] = 6
    builder = stream.create_graph_builder().begin_building()
    module["witness_weigh", 2]  # It spoils no capture.
    builder.end_building().complete()
    assert weight(module, 2) == 6
    module.globals["witness_weight"] = 7
    graph.launch(stream)
    assert [weight(module, 1), weight(module, 2), weight(module, 3), out.to_numpy()] == [7] * 4


def test_late_instances_share_what_kernels_change(stream, stall):
    module = cuda.core.compile_module(CONSTANT + VARIABLE + SOURCE)
    module.globals["witness_weight"] = 9
    first = module["witness_tally", 1]
    stall(stream)
    first(threads=1, stream=stream)
    module["witness_tally", 2](threads=10)
    cuda.core.launch(stream, cuda.core.LaunchConfig(grid=1, block=100), first)
    assert (weight(module, 1), module.globals["witness_total"]) == (9, 211)
    assert first is module["witness_tally<1>"]


@pytest.mark.parametrize("hold", [captured, lambda stream, kernel: kernel.handle], ids=["graph", "handle"])
def test_an_instance_that_could_not_share_is_refused(stream, hold):
    module = cuda.core.compile_module(VARIABLE + SOURCE, instances=["witness_tally<1>", ("witness_tally", 2)])
    hold(stream, module["witness_tally", 1])
    with pytest.raises(RuntimeError, match=r"pass instances=\['witness_tally<3>'\]"):
        module["witness_tally", 3]
    module["witness_tally", 2](threads=1)
    assert module.globals["witness_total"] == 101


def test_a_variable_that_holds_an_address_is_not_copied_to_other_code():
    module = cuda.core.compile_module(f"{VARIABLE}{SOURCE}__device__ int* pointer = &witness_total;")
    module["witness_tally", 1](threads=1)
    with pytest.raises(RuntimeError, match="holds an address"):
        module["witness_tally", 2]


def test_a_failed_instance_changes_nothing():
    module = cuda.core.compile_module(VARIABLE + SOURCE)
    module["witness_tally", 1](threads=1)
    with pytest.raises(cuda.core.NVRTCError):
        module["witness_tally", np.float32]
    module["witness_tally", 2](threads=1)
    assert module.globals["witness_total"] == 102


def test_an_unpickled_module_has_its_own_variables(compilations):
    module = cuda.core.compile_module(VARIABLE + SOURCE, cache=False)
    module["witness_tally", 1](threads=1)
    compilations.clear()
    twin = pickle.loads(pickle.dumps(module))
    twin["witness_tally", 1](threads=5)
    assert (module.globals["witness_total"], twin.globals["witness_total"], compilations) == (101, 105, [])


@pytest.mark.simulated
def test_unpickling_over_and_over_loads_plain_code_once():
    stored, total = pickle.dumps(cuda.core.compile_module(SOURCE + "// once")), cuda.core.zeros((), "i4")
    before = simulator.live()["library"]
    for _ in range(5):
        pickle.loads(stored)["witness_count"](total, threads=1)
    assert total.to_numpy() == 5 and simulator.live()["library"] <= before + 1


def count_in_a_worker(module, threads):
    import sys

    total = cuda.core.zeros((), "i4")
    module["witness_count"](total, threads=threads)
    return int(total.to_numpy()), "cuda.core._compile.nvrtc" in sys.modules


def test_the_workers_of_a_dask_cluster_do_not_compile():
    from distributed import Client, LocalCluster

    module = cuda.core.compile_module(SOURCE, cache=False)
    task = runpy.run_path(str(Path(__file__)))["count_in_a_worker"]  # So that it is sent by value.
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
    ):
        assert client.gather(client.map(task, [module] * 4, [1, 2, 3, 4])) == [(n, False) for n in (1, 2, 3, 4)]


def test_a_late_instance_refuses_a_variable_whose_type_has_changed(tmp_path):
    (header := tmp_path / "weights.h").write_text("__constant__ float w[2];")
    module = cuda.core.compile_module(f"{CONSTANT}#include <weights.h>\n{SOURCE}", {"include_path": tmp_path})
    header.write_text("__constant__ int w[2];")
    with pytest.raises(RuntimeError, match="type of w has changed"):
        module["witness_weigh", 1]


def test_a_kernel_whose_types_are_unknown_says_so():
    module = cuda.core.compile_module('#define K extern "C" __global__ void k\nnamespace hidden { K(int) {} }')
    with pytest.warns(RuntimeWarning, match="only sizes are checked"):
        module["k"](1, threads=1)
