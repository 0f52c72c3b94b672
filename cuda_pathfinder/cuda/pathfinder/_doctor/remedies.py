"""The commands that findings offer. `dist/cu13` stands for a folder of our wheels, as it does in the manual."""

import shlex

from .. import _platform
from .._products import MAJORS

# The oldest that cuda-core works with.
_RELEASES = {12: "12.9.101", 13: "13.5.101"}
# Pathfinder's is not read from _version.py, which may be the very file that was overwritten.
_OTHER_RELEASES = {"cuda-core": "1.3.100", "cuda-pathfinder": "1.10.100"}
_COMPILER_EXTRAS = {
    12: "cccl,cudart,nvcc,nvfatbin,nvjitlink,nvrtc",
    13: "cccl,crt,cudart,nvfatbin,nvjitlink,nvrtc,nvvm",
}


def requirement(package: str, major: int, extra: str = "") -> str:
    """Bounded so that NVIDIA's package of the same name never satisfies it."""
    release = _OTHER_RELEASES.get(package) or _RELEASES[major]
    return f"{package}{f'[{extra}]' if extra else ''}>={release},=={release.rpartition('.')[0]}.*"


def _pip_install(major: int, wanted: str, options: str = "") -> str:
    return f'pip install {options}--find-links dist/cu{major} "{wanted}"'


def reinstall(package: str, major: int | None) -> str:
    major = major if major in _RELEASES else MAJORS[0]
    return _pip_install(major, requirement(package, major), "--force-reinstall --no-deps ")


def switch_major(major: int, *, with_core: bool) -> list[str]:
    wanted = requirement("cuda-core", major, f"cu{major}") if with_core else requirement("cuda-bindings", major, "all")
    return [_pip_install(major, wanted)]


def install_compilers(major: int, minor: int | None = None) -> str:
    """The headers go with the compilers, as a compiler may not know those of a later release."""
    command = f'pip install "cuda-toolkit[{_COMPILER_EXTRAS[major]}]=={major}.*'
    if minor is None:
        return command + '"'
    # Not every driver's release has a toolkit, and some toolkits accept any later nvJitLink.
    bound = f"<{major}.{minor + 1}"
    return f'{command},{bound}" "nvidia-nvjitlink{"-cu12" if major == 12 else ""}{bound}"'


def remove(paths: list[str]) -> str:
    if _platform.current.windows:
        return "Remove-Item -Recurse -LiteralPath " + ", ".join("'" + path.replace("'", "''") + "'" for path in paths)
    return shlex.join(["rm", "-r", *paths])


def install_driver() -> list[str]:
    if _platform.current.windows:
        return ["start https://www.nvidia.com/drivers"]
    return ["sudo ubuntu-drivers install  # on Ubuntu, then reboot. Elsewhere: https://www.nvidia.com/drivers"]
