// There is no OpenGL. A buffer can be registered, so that its handle's life can be watched, but not mapped.
#include "contexts.h"

DRIVER(cuGraphicsGLRegisterBuffer, FALLIBLE, CUgraphicsResource* out, unsigned, unsigned) {
    auto context = current_context();
    auto resource = make<Object>(Kind::graphics_resource);
    resource->belong_to(context);
    give(out, resource);
}

DRIVER(cuGraphicsUnregisterResource, PLAIN, CUgraphicsResource handle) {
    forget(*get<Object>(handle, Kind::graphics_resource));
}
