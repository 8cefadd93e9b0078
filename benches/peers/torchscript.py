"""Times TorchScript, and prints the seconds.

torchscript.py SOURCE ENTRY STEP...

SOURCE is a file of functions, or `torchvision` with a model's name as ENTRY. A STEP is a pass.
If the last is `print`, only printing is timed.
"""

import sys
import time
from pathlib import Path

import torch


def main(source: str, entry: str, *steps: str) -> None:
    if source == "torchvision":
        import torchvision

        function = torch.jit.script(torchvision.models.get_model(entry).eval())
    else:
        function = getattr(torch.jit.CompilationUnit(Path(source).read_text()), entry)
    times = []
    # The first round also optimises each callee, and caches that.
    for _ in range(3):
        graph = function.graph.copy()
        start = time.perf_counter()
        for step in steps:
            if step == "print":
                start = time.perf_counter()
                str(graph)
            else:
                getattr(torch._C, f"_jit_pass_{step}")(graph)
        times.append(time.perf_counter() - start)
    print(min(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
