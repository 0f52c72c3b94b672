"""The choices that make one face of a library. Each is independent of the others."""

from bindgen import GeneratorError
from bindgen.failures import Raises, ReturnsStatus
from bindgen.names import CNames, SnakeNames, VersionedNames
from bindgen.overrides import FaceSpec

_NAMES = {"c": CNames, "snake_case": SnakeNames, "versioned": VersionedNames}
_STYLES = ("status", "raising")
# The values of each choice. The first two are those of the two styles.
CHOICES = {
    "names": tuple(_NAMES),
    "failures": ("status", "raise"),
    "handles": ("classes", "integers"),
    "structs": ("classes", "records"),
    "pointers": ("copies", "views", "addresses"),
    "char_arrays": ("bytes", "text"),
}


def _chosen(face: FaceSpec, key: str, values: tuple[str, ...], where: str) -> str:
    value: str = getattr(face, key) or values[_STYLES.index(face.style)]
    if value not in values:
        raise GeneratorError(f"{where}: {key} must be one of {', '.join(values)}, not `{value}`")
    return value


class Style:
    def __init__(self, face: FaceSpec, where: str) -> None:
        _chosen(face, "style", _STYLES, where)
        chosen = {key: _chosen(face, key, values, where) for key, values in CHOICES.items()}
        self.face = face
        self.names = _NAMES[chosen["names"]](face)
        self.raises = chosen["failures"] == "raise"
        self.failures = Raises(face) if self.raises else ReturnsStatus(face)
        self.has_handle_classes = chosen["handles"] == "classes"
        self.has_records = chosen["structs"] == "records"
        self.has_text_arrays = chosen["char_arrays"] == "text"
        # A list member is live, may be null, and sets its count.
        self.has_list_views = chosen["pointers"] == "views" and self.has_records
        # A pointer member reads as an address, and an address stands for any list or struct.
        self.takes_addresses = chosen["pointers"] == "addresses"
        # Programs written for NVIDIA's status tuples have outputs written into `bytes`.
        self.writes_bytes = not self.raises
        # An enum result is an `int`, and text a `str`.
        self.plain_results = not self.has_handle_classes
        if self.raises and not (face.error or face.error_factory):
            raise GeneratorError(f"{where}: the raising style needs `error`, a name for its exception")
