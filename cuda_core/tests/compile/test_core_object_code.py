import pickle
from pathlib import Path

import pytest
from compile_support import STORE, build, needs_nvrtc, ours_only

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


@ours_only
def test_pickles_carry_a_format_version():
    first_format = b"ccuda.core._compile.object_code\n_unpickle\n(I1\nVfile.ptx\nVptx\nVmine\n(dtR."
    assert pickle.loads(first_format).code == "file.ptx"
    assert ObjectCode.from_ptx(b"code").__reduce__()[1][0] == 1
    with pytest.raises(ValueError, match="pickled in format 2"):
        pickle.loads(first_format.replace(b"I1", b"I2"))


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
