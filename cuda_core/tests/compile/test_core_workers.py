"""The threads that nvJitLink's calls, and the check for `restrict`, run on."""

import threading
from concurrent.futures import ThreadPoolExecutor

import compile_support as support
import pytest
from compile_support import ARCH, CALLEE, CALLER, ELF_MAGIC, build, run_python

from cuda.bindings import nvjitlink
from cuda.core import Linker, LinkerOptions

pytestmark = [support.ours_only, support.needs_nvrtc, support.needs_nvjitlink, pytest.mark.no_driver]


def test_links_stay_on_one_thread_whoever_uses_or_drops_them(monkeypatch):
    parts = [build(source, relocatable_device_code=True) for source in (CALLER, CALLEE)]
    calls = []

    def watch(name, function):
        monkeypatch.setattr(nvjitlink, name, lambda *a: calls.append((name, threading.get_native_id())) or function(*a))

    for name in ("create", "add_data", "complete", "destroy"):
        watch(name, getattr(nvjitlink, name))
    with ThreadPoolExecutor(1) as other:
        for _ in range(3):
            held = [Linker(*parts, options=LinkerOptions(arch=ARCH))]
            assert other.submit(lambda held=held: held[0].link("cubin")).result().code.startswith(ELF_MAGIC)
            other.submit(held.clear).result()
    assert [name for name, _ in calls] == ["create", "add_data", "add_data", "complete", "destroy"] * 3
    assert len({thread for _, thread in calls} - {threading.get_native_id()}) == 1


@pytest.mark.skipif("not hasattr(os, 'fork')")
def test_a_forked_child_links():
    script = """if True:
        import os, warnings
        from cuda.core import Linker, Program
        code = Program("__global__ void idle() {}", "c++", {"arch": "sm_80"}).compile("ptx")
        inherited = Linker(code, options={"arch": "sm_80"})
        warnings.simplefilter("ignore")
        if os.fork():
            print(os.wait()[1])
        else:
            print(inherited.link("cubin").code == Linker(code, options={"arch": "sm_80"}).link("cubin").code)
    """
    assert run_python(script).split() == ["True", "0"]


def test_restrict_is_looked_for_after_the_compile_if_there_is_another_thread():
    script = """if True:
        import threading
        from cuda.core._compile import restrict_leak
        def order():
            asked = []
            restrict_leak.probe = lambda: asked.append(threading.get_native_id())
            restrict_leak.probe_around(lambda: None)
            return "after" if asked == [threading.get_native_id()] else "meanwhile"
        print(order(), order())
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print(order())
    """
    assert run_python(script).split() == ["meanwhile", "meanwhile", "after"]
