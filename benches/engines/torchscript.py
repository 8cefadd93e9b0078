"""Runs a flat graph in TorchScript's interpreter, and prints the seconds.

torchscript.py FLAT.ir ARG...
"""

import json
import re
import sys
import timeit
from pathlib import Path

import torch


def main(file: str, *texts: str) -> None:
    # PyTorch's parser takes neither our extensions nor most of what it prints itself.
    lines = [line for line in Path(file).read_text().splitlines() if line.strip()]
    text = "\n".join(line for line in lines if not re.match(r"op |\s*#", line))
    text = re.sub(r" # .*| @[\w.]+|\[overload=\S*\]", "", text)
    function = torch._C._create_function_from_graph("main", torch._C.parse_ir(text))
    args = [json.loads(text) for text in texts]
    # The first runs profile and optimise.
    print(min(timeit.repeat(lambda: function(*args), number=1, repeat=5)))


if __name__ == "__main__":
    main(*sys.argv[1:])
