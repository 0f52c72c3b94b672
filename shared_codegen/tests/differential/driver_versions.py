"""The stand-in's `cuGetProcAddress_v2`, through which NVIDIA's bindings find the driver's functions."""

from bindgen.releases import versions_in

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


def look_up_source(include):
    """A library to put in front of the stand-in, whose own `cuGetProcAddress_v2` records like any function."""
    rows = [f'{{"{name}", {since}, {own:d}, "{symbol}"}},' for name, since, own, symbol in versions_in(include)]
    return _LOOK_UP.replace("ROWS", "\n".join(rows))
