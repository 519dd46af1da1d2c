"""Each layer imports only from those before it."""

import ast
from pathlib import Path

import pytest

import exactbayes

ROOT = Path(exactbayes.__file__).parent
LAYERS = [
    *("version", "errors", "limits", "steps", "progress", "cutoffs"),
    *(
        "calculus",
        "model",
        "inference",
        "derivation",
        "elaborate",
        "files",
        "language",
        "checking",
        "plotting",
        "render",
        "api",
        "cli",
    ),
    *("__init__", "__main__"),
]
MODULES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py"))


def imported(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_earlier_ones(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    own = [path for path in MODULES if Path(path.parts[0]).stem == layer]
    used = {(str(path), name[1]) for path in own for name in imported(path) if name[0] == "exactbayes" and name[1:]}
    assert own
    assert [use for use in used if use[1] not in allowed] == []


def test_every_module_has_a_layer():
    assert {Path(path.parts[0]).stem for path in MODULES} == set(LAYERS)
