import pytest


@pytest.fixture(autouse=True)
def private_caches(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_CORE_CACHE_DIR", str(tmp_path / "kernel cache"))
    monkeypatch.delenv("CUDA_CORE_DISABLE_CACHE", raising=False)


@pytest.fixture
def compilations(monkeypatch):
    """A list that gains an item each time NVRTC is run."""
    from cuda.core._compile import nvrtc

    runs, compile_program = [], nvrtc.compile_program
    monkeypatch.setattr(nvrtc, "compile_program", lambda *given: (runs.append(1), compile_program(*given)))
    return runs
