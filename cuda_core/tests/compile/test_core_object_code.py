import pickle
from pathlib import Path

import pytest
import simulator
from compile_support import PTX_STORE, STORE, build, needs_nvrtc, ours_only

from cuda.core import ObjectCode


@pytest.mark.parametrize("kind", ["cubin", "ptx", "ltoir", "fatbin", "object", "library"])
@pytest.mark.parametrize("module", [b"code", "some/file"])
def test_constructors_and_pickling(kind, module):
    made = getattr(ObjectCode, f"from_{kind}")(module, name="mine", symbol_mapping={"a": "b"})
    for code in made, pickle.loads(pickle.dumps(made)):
        assert (code.code, code.code_type, code.name, code.symbol_mapping) == (module, kind, "mine", {"a": "b"})


def test_defaults():
    code = ObjectCode.from_cubin(Path("file.cubin"))
    code.symbol_mapping["a"] = "b"
    assert (code.code, code.name, code.symbol_mapping) == ("file.cubin", "", {})
    with pytest.raises(RuntimeError, match="directly"):
        ObjectCode()


def test_it_is_pickled_under_the_name_that_numbas_caches_hold():
    stored = b"\x80\x04ccuda.core._module\nObjectCode._reduce_helper\n(Vfile.ptx\nVptx\nVmine\n(dtR."
    code = pickle.loads(stored)
    assert (code.code, code.code_type, code.name) == ("file.ptx", "ptx", "mine")
    assert b"cuda.core._module" in pickle.dumps(code, 4)


def test_cloudpickle_can_find_the_function_by_name(run_python):
    program = """
        import sys
        from cuda.core import ObjectCode
        print(ObjectCode.from_ptx(b"code").__reduce__()[0].__module__ in sys.modules)
    """
    assert run_python(program) == "True"


@ours_only
def test_mistakes_are_caught_before_the_driver(tmp_path):
    with pytest.raises(TypeError, match="module must be"):
        ObjectCode.from_cubin(3)
    with pytest.raises(RuntimeError, match="Linker"):
        ObjectCode.from_ltoir(b"code").get_kernel("store")
    with pytest.raises(FileNotFoundError, match=r"absent\.cubin"):
        ObjectCode.from_cubin(tmp_path / "absent.cubin").get_kernel("store")
    with pytest.raises(FileNotFoundError, match="pass it as bytes"):
        ObjectCode.from_ptx(".version 8.0\n.target sm_80").get_kernel("store")


@ours_only
@needs_nvrtc
@pytest.mark.parametrize("end", [0, 20, 500, -1])
def test_a_truncated_cubin_never_reaches_the_driver(end):
    with pytest.raises(ValueError, match="cut short"):
        ObjectCode.from_cubin(build(STORE).code[:end]).get_kernel("store")


@pytest.mark.ours_only
@pytest.mark.simulated
def test_code_is_unloaded_only_if_it_was_never_used(device):
    def load():
        return ObjectCode.from_ptx(PTX_STORE.encode())

    before = simulator.live()["library"]
    _handles = load().handle, load().get_module(), load().get_kernel("store").handle
    assert simulator.live()["library"] == before + 3
    assert load().get_kernel("store").occupancy.max_active_blocks_per_multiprocessor(1, 0) == 32
    assert simulator.live()["library"] == before + 4
    load().get_kernel("store")
    assert simulator.live()["library"] == before + 4
