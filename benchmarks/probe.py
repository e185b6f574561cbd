"""Run one command, and record the time of the Python function behind it and the peak memory.

    python -m benchmarks.probe RECORD FUNCTION AGAIN ARGUMENTS...

With AGAIN as 1, the function is called a second time, as a notebook that has paid for its imports would.
"""

import json
import re
import sys
import time
from pathlib import Path
from typing import Any

import wardgraph
from wardgraph.cli import main


def peak_gigabytes(pid: int | str = "self") -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1e6


def probe(record: str, name: str, again: str) -> None:
    function, laps = getattr(wardgraph, name), []

    def timed(*arguments: Any, **options: Any) -> Any:
        for _ in range(1 + int(again)):
            start = time.perf_counter()
            result = function(*arguments, **options)
            laps.append(time.perf_counter() - start)
        return result

    setattr(wardgraph, name, timed)
    try:
        main()
    finally:
        Path(record).write_text(json.dumps({"laps": laps, "gigabytes": peak_gigabytes()}))


if __name__ == "__main__":
    own, sys.argv[1:] = sys.argv[1:4], sys.argv[4:]
    probe(*own)
