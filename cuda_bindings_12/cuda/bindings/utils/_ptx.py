# Copied from shared_codegen/support/cuda/bindings/utils/_ptx.py. Do not edit: run `nox -s regen`.
"""Which CUDA release a piece of PTX needs."""

# For each major of the PTX ISA, the first CUDA release that reads each of its minors.
_FIRST_RELEASES = {
    1: (1000, 1010, 2000, 2010, 2020),
    2: (3000, 3010, 3020, 4000),
    3: (4010, 5000, 5050),
    4: (6000, 6050, 7000, 7050),
    5: (8000,),
    6: (9000, 9010, 9020, 10000, 10010, 10020),
    7: (11000, 11010, 11020, 11030, 11040, 11050, 11060, 11070, 11080),
    8: (12000, 12010, 12020, 12030, 12040, 12050, 12070, 12080, 12090),
    9: (13000, 13010, 13020, 13030, 13040, 13050),
}


def get_minimal_required_cuda_ver_from_ptx_ver(ptx_version: str) -> int:
    """Return the oldest CUDA driver that reads a PTX ISA version: `"8.8"` gives 12090."""
    for major, releases in _FIRST_RELEASES.items():
        for minor, release in enumerate(releases):
            if ptx_version == f"{major}.{minor}":
                return release
    raise ValueError(f"ptx_version: no CUDA release is known for PTX ISA {ptx_version}")


def get_ptx_ver(ptx: str | bytes) -> str:
    """Return the ISA version that PTX source declares, such as `"8.8"`."""
    import re  # Slow to import, and rarely needed.

    if not isinstance(ptx, str | bytes | bytearray):
        raise TypeError(f"ptx: expected str or bytes, got {type(ptx).__name__}")
    text = ptx if isinstance(ptx, str) else ptx.decode("utf-8", "replace")
    for match in re.finditer(r"//[^\r\n]*|/\*.*?\*/|\.version\s+(\d+\.\d+)", text, re.DOTALL):
        if match[1]:
            return match[1]
    raise ValueError("ptx: has no .version directive")
