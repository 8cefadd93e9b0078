"""Runs a flat graph in TorchScript's interpreter, and prints the seconds.

torchscript.py FLAT.ir ARG...
"""

import ast
import json
import re
import sys
import timeit
from pathlib import Path

import torch


def spell_out(constant: re.Match[str]) -> str:
    """A list or tuple constant as the nodes that build it, which the executor folds again."""
    indent, name, kind, literal = constant.groups()
    elements = ast.literal_eval(literal)
    names = [f"%part{index}_{name.replace('.', '_')}" for index in range(len(elements))]
    lines = [
        f"{part} : {type(element).__name__} = prim::Constant[value={element * 1}]()"
        for part, element in zip(names, elements, strict=True)
    ]
    op = "ListConstruct" if isinstance(elements, list) else "TupleConstruct"
    lines.append(f"%{name} : {kind} = prim::{op}({', '.join(names)})")
    return "\n".join(indent + line for line in lines)


def main(file: str, *texts: str) -> None:
    # PyTorch's parser takes neither our extensions nor all that it prints itself.
    lines = [line for line in Path(file).read_text().splitlines() if line.strip()]
    text = "\n".join(line for line in lines if not re.match(r"op |\s*#", line))
    text = re.sub(r" # .*| @[\w.]+|\[overload=\S*\]", "", text)
    text = re.sub(r"(?m)^( +) = ", r"\1", text)
    aggregate = r"(?m)^( +)%(\S+) : (.*) = prim::Constant\[value=([(\[].*)\]\(\)"
    text = re.sub(aggregate, spell_out, text)
    function = torch._C._create_function_from_graph("main", torch._C.parse_ir(text))
    args = [json.loads(text) for text in texts]
    # The first runs profile and optimise.
    print(min(timeit.repeat(lambda: function(*args), number=1, repeat=5)))


if __name__ == "__main__":
    main(*sys.argv[1:])
