import pytest
import simulator


@pytest.fixture(autouse=True)
def quick_and_private(no_faults, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path / "kernel cache"))
    monkeypatch.delenv("CUDA_CORE_DISABLE_CACHE", raising=False)
    if simulator.is_active():
        # Every kernel, unless a test says otherwise. Long ones need few samples.
        simulator.set_duration("witness", 0.01)
        for name in ("work", "pair", "load", "idle"):
            simulator.set_duration(name, 0.01)
