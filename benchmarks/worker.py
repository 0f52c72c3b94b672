"""Times statements on one package, in a process of its own: one JSON request per line in, one answer out."""

import json
import sys
import timeit
from typing import Any

BATCH_SECONDS = 0.01
UNROLL = 10  # so that the loop's own cost does not blur the ratio


def main() -> None:
    names: dict[str, Any] = {}
    exec(json.loads(sys.stdin.readline()), names)
    timers: dict[str, tuple[timeit.Timer, int]] = {}
    for line in sys.stdin:
        statement = json.loads(line)
        if statement not in timers:
            if statement.endswith(")") and isinstance(result := eval(statement, names), tuple) and result[0]:
                sys.exit(f"{statement} failed with {result[0]!r}")
            timer = timeit.Timer("; ".join([statement] * UNROLL), globals=names)
            timers[statement] = timer, max(1, int(BATCH_SECONDS / (timer.timeit(100) / 100)))
        timer, loops = timers[statement]
        print(timer.timeit(loops) / loops / UNROLL, flush=True)


if __name__ == "__main__":
    main()
