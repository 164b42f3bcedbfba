"""Copies functions' source out of sonoforge, so that an export runs the same code as `eval`."""

import ast
import importlib
import inspect
from collections.abc import Callable


def standalone(*functions: Callable[..., object]) -> str:
    """Their source, and that of every definition and import that they need."""
    found: dict[str, str] = {}
    for function in functions:
        _gather(function.__module__, function.__name__, found)
    imports = sorted(text for text in found.values() if text.startswith(("import ", "from ")))
    definitions = [text for text in found.values() if text not in imports]
    return "\n\n\n".join(["\n".join(imports), *definitions]) + "\n"


def _gather(module: str, name: str, found: dict[str, str]) -> None:
    """Definitions come after those that they use. Built-in and local names match no statement."""
    source = inspect.getsource(importlib.import_module(module))
    statements = {each: node for node in ast.parse(source).body for each in _names(node)}
    begun: set[str] = set()

    def visit(name: str) -> None:
        if name in begun or (node := statements.get(name)) is None:
            return
        begun.add(name)
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sonoforge."):
            _gather(node.module or "", name, found)
            return
        if isinstance(node, ast.ImportFrom | ast.Import):
            node.names, every = (
                [each for each in node.names if (each.asname or each.name) == name],
                node.names,
            )
            text, node.names = ast.unparse(node), every
        else:
            for used in ast.walk(node):
                if isinstance(used, ast.Name):
                    visit(used.id)
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            text = "\n".join(source.split("\n")[first - 1 : node.end_lineno])
        if found.setdefault(name, text) != text:
            raise ValueError(f"{module} and another module both define {name}")

    visit(name)


def _names(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
        case ast.Import(names=names) | ast.ImportFrom(names=names):
            return [each.asname or each.name for each in names]
    return []
