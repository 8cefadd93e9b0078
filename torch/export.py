"""Writes a TorchScript model as an inlayer module.

SOURCE is an archive that torch.jit.save wrote, or package.module:NAME, or FILE.py:NAME.
NAME is a model, a function, or a factory without parameters that returns
one. A factory may also return (model, example_inputs), to have the model traced.
Anything else that is not TorchScript yet is scripted.

examples:
  python export.py model.pt -o model.ir
  python export.py torchvision.models:resnet18 --freeze -o resnet18.ir
  python export.py net.py:make_net --method forward --method decode -o net.ir
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import inspect
import io
import re
import sys
import warnings
import zipfile
from collections import deque
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import torch

# PyTorch does not publish the types of its graphs.
Graph = Any
Block = Any
Node = Any
Value = Any
CompilationUnit = Any

# A node of this kind that no Python function made crashes PyTorch.
PYTHON_OP = "prim::PythonOp"
SYNTAX_IN_NAME = re.compile(r'[\x00-\x20\x7f\s,()%=#:"]')
SYNTAX_IN_SCOPE = re.compile(r"[\x00-\x1f\x7f#]")
LOCATION = re.compile(r' # ([^"#\n]+)(:\d+:\d+)$', re.MULTILINE)


class ExportError(Exception):
    """The source cannot be exported. The message says why."""


def export(
    model: Any, methods: Sequence[str] = ("forward",), *, ignore_hooks: bool = False
) -> str:
    """The text of a scripted or traced module's `methods`, or of such a function."""
    if not ignore_hooks:
        refuse_hooks(model, methods)
    unit = torch.jit._state._python_cu
    entries = entry_graphs(model, methods)
    if isinstance(model, torch.jit.ScriptModule) and not owns(unit, entries):
        # A loaded module keeps its functions in a unit that Python cannot reach.
        archive = io.BytesIO()
        torch.jit.save(model, archive)
        unit = torch._C.CompilationUnit()
        loaded = torch._C.import_ir_module_from_buffer(
            unit, archive.getvalue(), None, {}, False
        )
        entries = entry_graphs(torch.jit._recursive.wrap_cpp_module(loaded), methods)
    graphs = with_callees(entries, unit)

    samples = {
        node.schema(): node for graph in graphs.values() for node in all_nodes(graph)
    }
    samples.pop("(no schema)", None)
    head = [f"# Exported from PyTorch {torch.__version__}\n"]
    head += [op_line(samples[schema]) for schema in sorted(samples)]
    return "\n".join(["".join(head), *map(graph_text, graphs, graphs.values())])


def refuse_hooks(model: Any, methods: Sequence[str]) -> None:
    """A module's hooks are compiled into its caller's graph, and the root has no caller."""
    if not isinstance(model, torch.jit.ScriptModule):
        return
    if not any(re.fullmatch(r"forward(__\d+)?", method) for method in methods):
        return
    hooks = [*model._forward_pre_hooks.values(), *model._forward_hooks.values()]
    names = [
        getattr(hook, "__name__", None) or getattr(hook, "name", hook) for hook in hooks
    ]
    if names:
        listed = ", ".join(f"`{name}`" for name in names)
        raise ExportError(
            f"the model's own forward hooks are no part of `forward`: {listed}; "
            "to keep them, export a module that holds and calls this one, "
            "and to leave them out, pass --ignore-hooks"
        )


def entry_graphs(model: Any, methods: Sequence[str]) -> dict[str, Graph]:
    if isinstance(model, torch.jit.ScriptFunction):
        return {model.qualified_name: model.graph}
    module = model._c
    known = module._method_names()
    # The overloads of a method are compiled as `forward__0`, `forward__1` and so on.
    chosen: list[str] = []
    for method in methods:
        overloads = [name for name in known if re.sub(r"__\d+$", "", name) == method]
        if method not in known and not overloads:
            listed = ", ".join(known) or "none"
            raise ExportError(f"there is no compiled method `{method}`, only: {listed}")
        chosen += [method] if method in known else sorted(overloads)
    owner = module._type().qualified_name()
    return {f"{owner}.{name}": module._get_method(name).graph for name in chosen}


def owns(unit: CompilationUnit, graphs: dict[str, Graph]) -> bool:
    functions = unit.get_functions()
    return any(
        f.graph is graphs[f.qualified_name]
        for f in functions
        if f.qualified_name in graphs
    )


def with_callees(entries: dict[str, Graph], unit: CompilationUnit) -> dict[str, Graph]:
    """The entries, and then all that they reach. Calls through interfaces reach nothing."""
    functions = {function.qualified_name: function for function in unit.get_functions()}
    graphs, pending = dict(entries), deque(entries.values())
    while pending:
        for name in map(referenced_name, all_nodes(pending.popleft())):
            if name in functions and name not in graphs:
                graphs[name] = functions[name].graph
                pending.append(graphs[name])
    return graphs


def all_blocks(graph: Graph) -> Iterator[Block]:
    """The graph, its nested blocks, and its subgraphs, such as the one that `fork` runs."""
    blocks: deque[Block] = deque([graph])
    while blocks:
        block = blocks.popleft()
        yield block
        for node in block.nodes():
            blocks.extend(node.blocks())
            if node.hasAttribute("Subgraph"):
                blocks.append(node.g("Subgraph"))


def all_nodes(graph: Graph) -> Iterator[Node]:
    for block in all_blocks(graph):
        yield from block.nodes()


def all_values(graph: Graph) -> Iterator[Value]:
    for block in all_blocks(graph):
        yield from block.inputs()
        for node in block.nodes():
            yield from node.outputs()


def referenced_name(node: Node) -> str:
    """The qualified name of the method that `node` calls or the function that it is."""
    if node.kind() == "prim::CallMethod":
        return f"{node.inputsAt(0).type().annotation_str}.{node.s('name')}"
    if (
        node.kind() == "prim::Constant"
        and node.output().type().kind() == "FunctionType"
    ):
        return str(node.output().type().annotation_str)
    return ""


def op_line(node: Node) -> str:
    """The schema of `node`, and what PyTorch's own passes assume of its op."""
    effects = stated_effects(node)
    # The reader believes the schemas of the core's ops unless it is told otherwise.
    is_implied = effects == "schema" and node.kind().startswith(("aten::", "prim::"))
    return f"op {node.schema()}{'' if is_implied else f' [effects={effects}]'}\n"


def stated_effects(node: Node) -> str:
    """Python cannot ask whether an op has side effects, so this watches what DCE does.

    Nothing else sees the operands of the trial node, so writes to them do not keep it.
    """
    if node.kind() == PYTHON_OP:
        return "any"
    graph = torch._C.Graph()

    def append(kind: str, operands: list[Value], like: list[Value]) -> Node:
        made = graph.insertNode(graph.create(kind, operands, len(like)))
        for result, model in zip(made.outputs(), like):
            result.setType(model.type())
        return made

    operands = [append("prim::Uninitialized", [], [x]).output() for x in node.inputs()]
    trial = append(node.kind(), operands, list(node.outputs()))
    trial.copyAttributes(node)
    try:
        is_random = trial.isNondeterministic()
        torch._C._jit_pass_dce_graph(graph)
    except (RuntimeError, IndexError):
        # PyTorch cannot analyse such a node apart from its own graph.
        return "any"
    if graph.findNode(node.kind()) is not None:
        return "any"
    return "random" if is_random else "schema"


def graph_text(name: str, graph: Graph) -> str:
    """PyTorch's print, with the graph's name, and those of its functions in full."""
    graph = graph.copy()
    for value in all_values(graph):
        # A value is named after its submodule, and PyTorch prints any name unquoted.
        if SYNTAX_IN_NAME.search(value.debugName()):
            value.setDebugName(SYNTAX_IN_NAME.sub("_", value.debugName()))
    for node in all_nodes(graph):
        if node.kind() == "prim::Constant" and referenced_name(node):
            node.s_("name", referenced_name(node))

    text = str(graph)
    scopes = {node.scopeName() for node in all_nodes(graph)}
    for scope in sorted(filter(SYNTAX_IN_SCOPE.search, scopes), key=len, reverse=True):
        plain = SYNTAX_IN_SCOPE.sub("_", scope)
        text = text.replace(f", scope: {scope}", f", scope: {plain}")
    text = LOCATION.sub(lambda match: f" # {relative(match[1])}{match[2]}", text)
    return f"graph @{name}{text.removeprefix('graph')}"


def relative(file: str) -> str:
    """`file` as seen from the nearest folder that Python imports from."""
    path = Path(file)
    roots = (Path(root).absolute() for root in sys.path)
    views = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
    return min((view.as_posix() for view in views), key=len, default=file)


def load_archive(path: Path) -> Any:
    if not zipfile.is_zipfile(path):
        raise ExportError(f"{path} is no archive of torch.jit.save")
    with zipfile.ZipFile(path) as archive:
        if not any(name.endswith("/constants.pkl") for name in archive.namelist()):
            raise ExportError(
                f"{path} holds no TorchScript, and may be a checkpoint of torch.save; "
                "give FILE.py:NAME, where NAME is a function that builds the model"
            )
    return torch.jit.load(path, map_location="cpu")


def load_object(place: str, name: str) -> Any:
    if place.endswith(".py"):
        file = Path(place).absolute()
        if not file.is_file():
            raise ExportError(f"there is no file {place}")
        sys.path.insert(0, str(file.parent))
        place = file.stem
    else:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return reduce(getattr, name.split("."), importlib.import_module(place))
    except (ImportError, AttributeError) as error:
        raise ExportError(f"cannot load `{name}` of {place}: {error}") from error


def is_factory(maker: Any) -> bool:
    """Whether `maker` is to be called, and not to be scripted as a function."""
    if not callable(maker):
        raise ExportError(f"a {type(maker).__name__} is no model, function or factory")
    try:
        inspect.signature(maker).bind()
    except TypeError as error:
        if inspect.isclass(maker):
            raise ExportError(
                f"{maker.__name__} needs arguments; name a function that makes one"
            ) from error
        return False
    return True


def load(source: str) -> Any:
    """The scripted or traced model that `source` names."""
    place, colon, name = source.rpartition(":")
    if Path(source).is_file() and not source.endswith(".py"):
        return load_archive(Path(source))
    if not colon:
        raise ExportError(f"{source} is no archive, and does not end in :NAME")
    model = load_object(place, name)
    if not isinstance(model, (torch.nn.Module, torch.jit.ScriptFunction)):
        model = model() if is_factory(model) else model
    if isinstance(model, tuple):
        model, inputs = model
        return torch.jit.trace(model, inputs, strict=False, check_trace=False)
    return torch.jit.script(model)


def freeze(model: Any, methods: Sequence[str]) -> Any:
    if not isinstance(model, torch.jit.ScriptModule):
        raise ExportError("only a module can be frozen, not a function")
    names = [name.rpartition(".")[2] for name in entry_graphs(model, methods)]
    return torch.jit.freeze(model.eval(), preserved_attrs=names)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("source", metavar="SOURCE")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="default: standard output"
    )
    parser.add_argument(
        "--method",
        action="append",
        metavar="NAME",
        help="a method to export (repeatable; default: forward)",
    )
    parser.add_argument(
        "--freeze",
        action="store_true",
        help="switch to eval mode and apply torch.jit.freeze",
    )
    parser.add_argument(
        "--ignore-hooks",
        action="store_true",
        help="export forward without the forward hooks of the model itself",
    )
    args = parser.parse_args()
    methods = args.method or ["forward"]
    warnings.filterwarnings(
        "ignore", message=r".*torch\.jit\..* (deprecated|not supported)"
    )
    try:
        # What the model's own code prints must not end up in the module.
        with contextlib.redirect_stdout(sys.stderr):
            model = load(args.source)
            # Freezing drops the hooks, so look for them first.
            if not args.ignore_hooks:
                refuse_hooks(model, methods)
            if args.freeze:
                model = freeze(model, methods)
        text = export(model, methods, ignore_hooks=True).encode()
        if args.output:
            args.output.write_bytes(text)
        else:
            sys.stdout.buffer.write(text)
    except (ExportError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
