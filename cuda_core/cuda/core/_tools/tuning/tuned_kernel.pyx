"""Calls the winner for a key, at nearly the cost of a plain call. All else is its `Tuner`'s work."""

cimport cython
from cpython.object cimport PyCallable_Check, PyObject

from cuda.core._base.ownership cimport Resource
from cuda.core._objects.launch.arguments cimport Arguments, items_of
from cuda.core._objects.launch.calls cimport (
    PyVectorcall_NARGS,
    Route,
    call_on,
    check_sizes,
    context_for_call,
    read_keywords,
    stream_for_call,
    use_vectorcall,
)
from cuda.core._objects.launch.kernel cimport Kernel, as_kernel

import sys

# The commonest come first.
cdef tuple KEYWORDS = tuple(
    map(sys.intern, ("key", "threads", "grid", "stream", "block", "shmem_size", "config", "writes"))
)


@cython.final
cdef class Choice:
    """The winner for one key on one device."""

    cdef Kernel kernel
    cdef object config
    cdef object block
    cdef int device_id
    cdef Choice other  # For the same key on another device.


cdef inline object value_for(size, config):
    return size(config) if size is not None and PyCallable_Check(size) else size


cdef inline object block_for(config, tuned, block, launch_config):
    if tuned is None:
        return value_for(block, config)
    if block is not None:
        raise TypeError("block cannot be given, as the configs choose it")
    if launch_config is None:
        return tuned
    if not PyCallable_Check(launch_config):
        raise TypeError("config must be a function of the TuningConfig, as that chooses the block")
    return None


def sizes_for(config, threads, grid, block, shmem_size, launch_config):
    """The keywords of a plain call, for this candidate."""
    sizes = {
        "threads": value_for(threads, config),
        "grid": value_for(grid, config),
        "block": block_for(config, config.block, block, launch_config),
        "shmem_size": value_for(shmem_size, config),
        "config": value_for(launch_config, config),
    }
    check_sizes(sizes["threads"], sizes["grid"], sizes["block"], sizes["shmem_size"], sizes["config"])
    return sizes


def parameters_of(kernel):
    """Those of its `Signature`, or None if its types are not known."""
    signature = as_kernel(kernel).read_signature()
    return None if signature is None else signature.parameters


def tuned_kernel(tuner):
    cdef TunedKernel kernel = TunedKernel.__new__(TunedKernel)
    kernel.tuner = tuner
    return kernel


@cython.final
cdef class TunedKernel:
    """TunedKernel()\n--\n
    A kernel from `autotune`. Its first call with each `key` times the candidates, and later ones run the winner.

    `kernel[dtype, 4]` gives it template arguments, which go before each candidate's own.
    """

    cdef object tuner
    cdef dict choices    # By key.
    cdef dict instances  # By template arguments.
    cdef void* vectorcall

    def __cinit__(self):
        self.choices, self.instances, self.vectorcall = {}, {}, <void*>call_in_place

    def __init__(self, *args, **kwargs):
        raise RuntimeError("a TunedKernel cannot be made directly: use autotune()")

    def __call__(
        self, *arguments, key=None, threads=None, grid=None, block=None, shmem_size=None, config=None, stream=None,
        writes=None,
    ):
        """Queue the winner for `key`, after tuning if there is none yet. With no threads, nothing is launched.

        `arguments`, `threads`, `grid`, `block`, `shmem_size`, `config`, `stream`, `writes` and the other errors are as
        in `tune`.
        """
        call(self, items_of(arguments), key, threads, grid, stream, block, shmem_size, config, writes)

    def tune(
        self, *arguments, key=None, threads=None, grid=None, block=None, shmem_size=None, config=None, stream=None,
        writes=None,
    ):
        """Return the `TuningResult` for `key`, after tuning if there is none yet. The arrays end as they began.

        `arguments` and `stream` are as for a `Kernel`. So are `threads`, `grid`, `block`, `shmem_size` and `config`,
        each of which may also be a function of the `TuningConfig`.

        key: what the winner depends on, such as a shape. A number, str, dtype or None, or a tuple of those.
        writes: the arrays to restore after each trial. By default, those of parameters that are not `const`.

        Raises `RuntimeError` if it would have to tune during a capture, and `ValueError` if there are no threads. If
        every candidate is skipped, it raises the first one's error.
        """
        choice = self.tuner.choose(arguments, key, (threads, grid, block, shmem_size, config), stream, writes)
        if choice is None:
            raise ValueError("threads or grid is 0, so there is nothing to time")
        return choice[0]

    def __getitem__(self, template):
        try:
            return self.instances[template]
        except (KeyError, TypeError):
            pass
        tuner = self.tuner.instance(template if isinstance(template, tuple) else (template,))
        return self.instances.setdefault(template, tuned_kernel(tuner))

    def __iter__(self):
        # Python would otherwise try every integer as a template argument.
        raise TypeError("a TunedKernel is not iterable")

    def __repr__(self):
        return f"<TunedKernel {self.tuner}>"

    def __reduce__(self):
        raise TypeError("a TunedKernel belongs to this process: pickle its Module, and call autotune() again")


cdef Choice choose(TunedKernel self, Arguments arguments, int device_id, key, tuple sizes, stream, writes):
    """None if the call has no threads."""
    given = tuple([<object>arguments.items[index] for index in range(arguments.count)])
    found = self.tuner.choose(given, key, sizes, stream, writes)
    if found is None:
        return None
    cdef Choice choice = Choice.__new__(Choice)
    result, choice.kernel = found
    choice.config, choice.block, choice.device_id = result.config, result.config.block, device_id
    # If threads race here, the loser's choice is found again by its next call.
    choice.other = self.choices.get(key)
    self.choices[key] = choice
    return choice


cdef int call(
    TunedKernel self, Arguments arguments, key, threads, grid, stream, block, shmem_size, config, writes
) except -1:
    cdef Route route
    cdef Choice choice
    try:
        choice = <Choice>self.choices.get(key)
    except TypeError:  # The tuner says what is wrong with the key.
        choice = None
    cdef Resource queue = stream_for_call(arguments, stream, &route)
    cdef Resource context = context_for_call(None if choice is None else choice.kernel, arguments, queue, &route)
    while choice is not None and choice.device_id != context.device_id:
        choice = choice.other
    if choice is None:
        sizes = threads, grid, block, shmem_size, config
        choice = choose(self, arguments, context.device_id, key, sizes, stream, writes)
        if choice is None:
            return 0
    block = block_for(choice.config, choice.block, block, config)
    threads, grid = value_for(threads, choice.config), value_for(grid, choice.config)
    shmem_size, config = value_for(shmem_size, choice.config), value_for(config, choice.config)
    check_sizes(threads, grid, block, shmem_size, config)
    return call_on(queue, context, route.flags, choice.kernel, arguments, threads, grid, block, shmem_size, config)


cdef object call_in_place(TunedKernel self, PyObject** given, size_t count_and_flag, PyObject* keywords):
    """`TunedKernel.__call__`, with no tuple and no dict."""
    cdef Py_ssize_t count = PyVectorcall_NARGS(count_and_flag)
    cdef PyObject* chosen[8]
    read_keywords(KEYWORDS, keywords, given + count, chosen)
    call(
        self,
        Arguments(given, count),
        <object>chosen[0],
        <object>chosen[1],
        <object>chosen[2],
        <object>chosen[3],
        <object>chosen[4],
        <object>chosen[5],
        <object>chosen[6],
        <object>chosen[7],
    )


cdef TunedKernel specimen = TunedKernel.__new__(TunedKernel)
use_vectorcall(<PyObject*>specimen, &specimen.vectorcall)
