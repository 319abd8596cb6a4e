"""Imports run one way: cli, pipelines, transforms, core."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FORBIDDEN = {
    "src": ("apache_beam", "dialogrank.transforms", "dialogrank.pipelines", "dialogrank.cli"),
    "transforms": ("dialogrank.pipelines", "dialogrank.cli"),
    "pipelines": ("dialogrank.cli",),
}
# Inside the one function that is given a URL.
ALLOWED = {"src": [("locations.py", "dialogrank.transforms.remote.RemoteLocation")]}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_no_layer_imports_one_above_it(layer):
    imports = [(file.name, name) for file in (ROOT / layer).rglob("*.py") for name in imports_of(file)]
    assert imports
    assert [(file, name) for file, name in imports if name.startswith(FORBIDDEN[layer])] == ALLOWED.get(layer, [])
