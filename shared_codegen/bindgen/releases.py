"""The release for which the driver's look-up function gives each of its symbols.

The `PFN_<name>_v<release>` typedefs list each function's versions: the first is `name`, and the nth `name_v<n>`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_TYPEDEF = re.compile(r"\*\s*PFN_(\w+?)_v(\d{4,})(_pt[ds][sz])?\)")


class Version(NamedTuple):
    name: str
    release: int
    is_per_thread: bool
    symbol: str


def versions_in(include: Path) -> Iterator[Version]:
    """Each function's versions from the oldest, with those for the per-thread default stream last."""
    releases: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for header in sorted(include.glob("cuda*Typedefs.h")):
        for name, release, suffix in _TYPEDEF.findall(header.read_text("utf-8")):
            releases[name][suffix].add(int(release))
    for name, by_suffix in releases.items():
        for suffix, found in sorted(by_suffix.items()):
            for release in sorted(found):
                rank = sum(other <= release for other in by_suffix.get("", found))
                yield Version(name, release, bool(suffix), name + (f"_v{rank}" if rank > 1 else "") + suffix)
