"""The stand-in's `cuGetProcAddress_v2`, through which NVIDIA's bindings find the driver's functions.

The `PFN_<name>_v<release>` typedefs list each function's versions: the first is `name`, and the nth `name_v<n>`.
"""

import re
from collections import defaultdict

_LOOK_UP = """
#include <dlfcn.h>
#include <string.h>

void *standin;
static const struct { const char *name; int since, per_thread; const char *symbol; } versions[] = {ROWS {NULL}};

int cuGetProcAddress_v2(const char *name, void **function, int version, unsigned long long flags, int *found) {
    /* CUDA 12's headers have no typedef for four functions, each of which has one version. */
    const char *symbol = name;
    for (int i = 0; versions[i].name; i++)
        if (!strcmp(versions[i].name, name) && versions[i].since <= version && versions[i].per_thread <= (flags == 2))
            symbol = versions[i].symbol;
    *function = dlsym(standin, symbol);
    if (found) *found = !*function;
    return 0;
}
"""


def symbols_by_version(include):
    """`(name, release, is per thread, symbol)`, with a better match after a worse one."""
    releases = defaultdict(lambda: defaultdict(set))
    for header in include.glob("cuda*Typedefs.h"):
        for name, release, suffix in re.findall(r"\*\s*PFN_(\w+?)_v(\d{4,})(_pt[ds][sz])?\)", header.read_text()):
            releases[name][suffix].add(int(release))
    for name, by_suffix in releases.items():
        for suffix, found in sorted(by_suffix.items()):
            for release in sorted(found):
                rank = sum(other <= release for other in by_suffix.get("", found))
                yield name, release, bool(suffix), name + (f"_v{rank}" if rank > 1 else "") + suffix


def look_up_source(include):
    """A library to put in front of the stand-in, whose own `cuGetProcAddress_v2` records like any function."""
    rows = [f'{{"{name}", {since}, {own:d}, "{symbol}"}},' for name, since, own, symbol in symbols_by_version(include)]
    return _LOOK_UP.replace("ROWS", "\n".join(rows))
