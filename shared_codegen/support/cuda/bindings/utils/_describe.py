"""A function's description, from the headers that are installed. NVIDIA's text is not ours to ship."""

from cuda.bindings._version import __version__

_ORIGIN = r"Call `[^`(]*?(\w+)\(.*` of (\S+)\.$"
# The comment, whatever lies between it and the name, and the name, which may gain a version through a macro.
_DOCUMENTED = r"/\*[*!]((?:[^*]|\*(?!/))*)\*/(?:[^;/]|/(?!\*[*!]))*?\b{}\s*\("
_MARKUP = {
    r"(?m)^[ \t]*\* ?": "",
    r"[@\\](?:ingroup.*|brief\s*|[pe] |endcode|code|note_\w+|notefnerr)|(?<![\w>])::": "",
    r"[@\\]param\s*(?:\[[^]]*\])?\s*(\w+)\s*(?:- )?": r"\1: ",
    r"[@\\]returns?\b": "Returns",
    r"[@\\](?:sa|see)\b": "See also",
    r"\n\s*\n": "\n\n",
}


def describe(function: object) -> str:
    """Return what the installed header says of a function of the bindings, such as `driver.cuMemAlloc`.

    Raises TypeError for anything else, FileNotFoundError if the header is not installed, and LookupError if the header
    does not describe the function.
    """
    import re
    from pathlib import Path

    from cuda.pathfinder import SUPPORTED_HEADERS_CTK, find_nvidia_header_directory

    origin = re.search(_ORIGIN, function.__doc__ or "", re.MULTILINE)
    if origin is None:
        raise TypeError(f"function must be a function of cuda.bindings that a header declares, not {function!r}")
    name, header = origin.groups()
    major = int(__version__.partition(".")[0])
    folders = (find_nvidia_header_directory(part, cuda_major=major) for part in SUPPORTED_HEADERS_CTK)
    path = next((path for folder in folders if folder and (path := Path(folder, header)).is_file()), None)
    if path is None:
        raise FileNotFoundError(f"{name} is described in {header}, which is not among the headers of CUDA {major} here")
    text = path.read_text("utf-8", "replace")
    for spelling in (name, rf"{name}_v\d+"):
        if found := re.search(_DOCUMENTED.format(spelling), text):
            comment = found[1]
            for pattern, replacement in _MARKUP.items():
                comment = re.sub(pattern, replacement, comment)
            return comment.strip()
    raise LookupError(f"{path} does not describe {name}")
