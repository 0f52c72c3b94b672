"""Allocate, copy on a stream and time it with events, through the runtime API. It needs only a driver."""

import sys
from typing import TypeVarTuple

from cuda.bindings import runtime

SIZE = 16 << 20
Outputs = TypeVarTuple("Outputs")


def check(result: tuple[runtime.cudaError_t, *Outputs]) -> tuple[*Outputs]:
    if result[0]:
        raise RuntimeError(runtime.cudaGetErrorString(result[0])[1].decode())
    return result[1:]


def main() -> None:
    status, _ = runtime.cudaGetDeviceCount()
    if status:
        print(f"Found no GPU to run on: the runtime says {status.name}.")
        return
    (properties,) = check(runtime.cudaGetDeviceProperties(0))
    sent, received = bytes(range(256)) * (SIZE // 256), bytearray(SIZE)

    (stream,) = check(runtime.cudaStreamCreate())
    (start,) = check(runtime.cudaEventCreate())
    (stop,) = check(runtime.cudaEventCreate())
    (memory,) = check(runtime.cudaMalloc(SIZE))

    kind = runtime.cudaMemcpyKind
    check(runtime.cudaEventRecord(start, stream))
    check(runtime.cudaMemcpyAsync(memory, sent, SIZE, kind.cudaMemcpyHostToDevice, stream))
    check(runtime.cudaMemsetAsync(memory, 0xFF, 4, stream))
    check(runtime.cudaMemcpyAsync(received, memory, SIZE, kind.cudaMemcpyDeviceToHost, stream))
    check(runtime.cudaEventRecord(stop, stream))
    check(runtime.cudaEventSynchronize(stop))
    (milliseconds,) = check(runtime.cudaEventElapsedTime(start, stop))

    check(runtime.cudaFree(memory))
    check(runtime.cudaEventDestroy(start))
    check(runtime.cudaEventDestroy(stop))
    check(runtime.cudaStreamDestroy(stream))
    if received != b"\xff" * 4 + sent[4:]:
        sys.exit("The bytes that came back are wrong.")
    print(f"{SIZE >> 20} MiB went to {properties.name.decode()} and back in {milliseconds:.1f} ms, and are right.")


if __name__ == "__main__":
    main()
