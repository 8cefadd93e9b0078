"""Times TorchScript's passes on a source file, and prints the seconds.

torchscript.py SOURCE ENTRY PASS...
"""

import sys
import time
from pathlib import Path

import torch


def main(source: str, entry: str, *passes: str) -> None:
    function = getattr(torch.jit.CompilationUnit(Path(source).read_text()), entry)
    times = []
    # The first round also optimises each callee, and caches that.
    for _ in range(3):
        graph = function.graph.copy()
        start = time.perf_counter()
        for name in passes:
            getattr(torch._C, f"_jit_pass_{name}")(graph)
        times.append(time.perf_counter() - start)
    print(min(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
