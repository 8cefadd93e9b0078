"""Checks the exporter on models that are awkward to export.

example:
  python torch/check_export.py target/debug/inlayer
"""

# Without `from __future__ import annotations`, since TorchScript reads the annotations.
import subprocess
import sys
import unittest
from typing import Any

import export

import torch

NAMES = [
    "x,y",
    "x_y",
    "a(b)",
    'say "a"',
    "two\nlines",
    "a # b in !1",
    "%c",
    "d : e = f",
]


def increment(x: torch.Tensor) -> torch.Tensor:
    return x + 1


def negate(module: Any, inputs: tuple[torch.Tensor], y: torch.Tensor) -> torch.Tensor:
    return -y


@torch.jit.ignore  # type: ignore[untyped-decorator]
def in_python(x: torch.Tensor) -> torch.Tensor:
    return x


class Leaf(torch.nn.Module):  # type: ignore[misc]
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * x


class OddlyNamed(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.parts = torch.nn.ModuleDict({name: Leaf() for name in NAMES})

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for part in self.parts.values():
            x = part(x)
        return x


class Forking(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.leaf = Leaf()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        first, second = torch.jit.fork(increment, x), torch.jit.fork(self.leaf, x)
        return torch.jit.wait(first) - torch.jit.wait(second)


def hooked() -> Leaf:
    leaf = Leaf()
    leaf.register_forward_hook(negate)
    return leaf


def optimised(model: Any) -> str:
    text = export.export(model)
    entry = text.partition("graph @")[2].partition("(")[0]
    command = [sys.argv[1], "opt", "-", "--entry", entry, "-p", "inline-all,default"]
    return subprocess.check_output(command, input=text, text=True)


class Exports(unittest.TestCase):
    def test_submodules_may_have_any_name(self) -> None:
        traced = torch.jit.trace(OddlyNamed().eval(), torch.ones(1))
        for model in (torch.jit.script(OddlyNamed()), traced, torch.jit.freeze(traced)):
            self.assertEqual(optimised(model).count("= aten::mul("), len(NAMES))

    def test_what_fork_calls_is_exported(self) -> None:
        text = optimised(torch.jit.script(Forking()))
        for op in ("add", "mul"):
            self.assertIn(f"op aten::{op}.", text)
            self.assertIn(f"= aten::{op}(", text)

    def test_the_hooks_of_the_root_are_refused_by_name(self) -> None:
        model = torch.jit.script(hooked())
        with self.assertRaisesRegex(export.ExportError, "`negate`"):
            export.export(model)
        self.assertNotIn("aten::neg", export.export(model, ignore_hooks=True))

    def test_the_hooks_of_a_submodule_are_exported(self) -> None:
        model = torch.jit.script(torch.nn.Sequential(hooked()))
        self.assertIn("= aten::neg(", optimised(model))

    def test_unused_nodes_stay_if_pytorch_keeps_them(self) -> None:
        library = torch.library.Library("export_check", "DEF")
        library.define("tick(int x) -> int", "CONSERVATIVE")
        library.define("pure(Tensor x) -> Tensor", "FROM_SCHEMA")

        def calls(x: torch.Tensor) -> torch.Tensor:
            torch.ops.export_check.tick(1)
            torch.ops.export_check.pure(x)
            in_python(x)
            return x

        text = optimised(torch.jit.script(calls))
        self.assertIn("= export_check::tick(", text)
        self.assertIn("= ^in_python", text)
        self.assertNotIn("= export_check::pure(", text)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    unittest.main(argv=sys.argv[:1], warnings="ignore")
