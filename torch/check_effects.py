"""Checks that inlayer drops or merges no op that PyTorch's own passes keep.

For each schema that PyTorch and torchvision register, and for some custom ops, it makes
a graph with one unused node and a graph with two equal nodes. PyTorch's DCE and CSE run
on those, and `inlayer opt -O` on their text: once with the `op` lines that the exporter
writes, and once with the bare schemas. It prints each disagreement, and fails on any.

example:
  python torch/check_effects.py target/debug/inlayer
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

import export
import torchvision  # noqa: F401  (It registers its ops.)

import torch

BANNER = "# Exported from PyTorch\n"
CONTAINERS = ("ListType", "OptionalType", "FutureType", "AwaitType", "RRefType")


@dataclass
class Trial:
    """A graph of equal nodes, and how many of them PyTorch's passes leave."""

    kind: str
    text: str
    needed: int
    fault: str


@dataclass
class Subject:
    schema: str
    exported_line: str
    trials: list[Trial]


def define_custom_ops() -> Any:
    """The ops stay registered for as long as the library that this gives is alive."""
    library = torch.library.Library("inlayer_check", "DEF")
    for kind in ("CONSERVATIVE", "FROM_SCHEMA"):
        library.define(f"tensor_{kind.lower()}(Tensor x) -> Tensor", kind)
        library.define(f"scalar_{kind.lower()}(int x) -> int", kind)
        library.define(f"nullary_{kind.lower()}() -> str", kind)
    seeded = (torch.Tag.nondeterministic_seeded,)
    library.define("noise(Tensor x) -> Tensor", tags=seeded)
    library.define("noisy_view(Tensor(a) x) -> Tensor(a)", tags=seeded)
    return library


def concrete(pattern: Any) -> Any:
    """The type with `Tensor` for each variable."""
    kind = pattern.kind()
    if kind == "VarType":
        return torch._C.TensorType.get()
    if kind in CONTAINERS:
        return getattr(torch._C, kind)(concrete(pattern.getElementType()))
    if kind == "DictType":
        key, value = pattern.getKeyType(), pattern.getValueType()
        return torch._C.DictType(concrete(key), concrete(value))
    if kind == "TupleType":
        return torch._C.TupleType([concrete(part) for part in pattern.elements()])
    return pattern


def graph_of(schema: Any, copies: int) -> export.Graph:
    graph = torch._C.Graph()
    operands = [graph.addInput().setType(concrete(x.type)) for x in schema.arguments]
    if schema.name == "prim::TupleUnpack":
        # Its schema takes `Any`, but its nodes need a tuple.
        operands[0].setType(torch._C.TupleType([]))
    for _ in range(copies):
        node = graph.create(schema.name, operands, len(schema.returns))
        for result, declared in zip(graph.insertNode(node).outputs(), schema.returns):
            result.setType(concrete(declared.type))
    return graph


def left_by_pytorch(graph: export.Graph, kind: str, run_pass: Any) -> int:
    before = len(graph.findAllNodes(kind))
    try:
        run_pass(graph)
    except (RuntimeError, IndexError):
        return before
    return len(graph.findAllNodes(kind))


def subject_of(schema: Any) -> Subject | None:
    """None if no trial node can have the schema, as where another overload hides it."""
    if schema.name == export.PYTHON_OP:
        return None
    kind, unused, twice = schema.name, graph_of(schema, 1), graph_of(schema, 2)
    node = unused.findNode(kind)
    if node.schema() != str(schema):
        return None
    line = export.op_line(node)
    # Results that were returned could not be merged, since the caller could tell.
    results = [result for copy in twice.nodes() for result in copy.outputs()]
    twice.insertNode(twice.create("prim::Print", results, 0))

    texts = str(unused), str(twice)
    kept = left_by_pytorch(unused, kind, torch._C._jit_pass_dce_graph)
    apart = left_by_pytorch(twice, kind, torch._C._jit_pass_cse)
    trials = [Trial(kind, texts[0], kept, "dropped")]
    # Where PyTorch merges the two, the op is pure, and may be folded away altogether.
    if results and apart == 2:
        trials.append(Trial(kind, texts[1], apart, "merged"))
    return Subject(str(schema), line, trials)


def faults(inlayer: str, subjects: list[Subject], lines: list[str]) -> list[str]:
    trials = [(subject, trial) for subject in subjects for trial in subject.trials]
    graphs = (
        f"graph @g{index}{trial.text.removeprefix('graph')}"
        for index, (_, trial) in enumerate(trials)
    )
    text = "".join([BANNER, *lines, *graphs])
    command = [inlayer, "opt", "-", "-O"]
    done = subprocess.run(
        command, input=text, stdout=subprocess.PIPE, text=True, check=True
    )
    optimised = re.split(r"^graph ", done.stdout, flags=re.MULTILINE)[1:]
    return [
        f"{trial.fault}: {subject.schema}"
        for (subject, trial), graph in zip(trials, optimised, strict=True)
        if len(re.findall(rf"= {trial.kind}[\[(]", graph)) < trial.needed
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("inlayer", help="the path of the command")
    inlayer = parser.parse_args().inlayer

    _library = define_custom_ops()
    schemas = torch._C._jit_get_all_schemas()
    subjects = [subject for subject in map(subject_of, schemas) if subject]
    forms = {
        "exported": [subject.exported_line for subject in subjects],
        "bare": [f"op {subject.schema}\n" for subject in subjects],
    }
    found = [
        f"{form} line, {fault}"
        for form, lines in forms.items()
        for fault in faults(inlayer, subjects, lines)
    ]
    print(*found, sep="\n", end="\n" if found else "")
    print(
        f"{len(subjects)} of {len(schemas)} schemas can be a node's; "
        f"{len(found)} disagreements"
    )
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
