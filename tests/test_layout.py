"""The layout that docs/architecture.md describes."""

import ast
from graphlib import TopologicalSorter

from samples import ROOT

# A layer may import from those before it.
LAYERS = [
    "data",
    "logic",
    "model",
    "syntax",
    "explain",
    "export",
    "ruleset",
    "io",
    "live",
    "learn",
    "report",
    "swi",
    "aeon",
    "cli",
]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "ilpboost").rglob("*.py")
    if path.stem != "__main__"
}


def imports_of(module):
    """Wherever they stand, so also in functions and for types."""
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module in MODULES:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def layer_of(module):
    part = [*module.split("."), ""][1]
    return LAYERS.index(part) if part in LAYERS else -1


def test_imports_point_one_way_with_no_circles():
    graph = {module: set(imports_of(module)) for module in MODULES}
    upward = [(a, b) for a, imported in graph.items() for b in imported if layer_of(b) > layer_of(a)]
    assert not upward
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_every_package_is_installed():
    settings = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    assert not [
        name for name, path in MODULES.items() if path.stem == "__init__" and f'"{name}"' not in settings
    ]
