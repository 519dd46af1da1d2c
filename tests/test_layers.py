"""The package's layout: each folder imports only from those before it, and no modules import one another in a circle.

Imports inside functions and under `TYPE_CHECKING` count.
"""

import ast
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import exactbayes
from exactbayes.inference.questions.formulas import solver_of
from exactbayes.model.asks import Ask

ROOT = Path(exactbayes.__file__).parent
ORDERS = {
    (): [
        *("version", "errors", "limits", "cutoffs", "steps", "progress", "calculus", "model", "inference"),
        *("derivation", "elaborate", "files", "language", "checking", "plotting", "render", "api", "cli", "__main__"),
    ],
    ("calculus",): ["algebra", "numerics", "proving", "simplify", "solving", "integration", "matrices"],
    ("inference",): [
        "results",
        "naming",
        "summaries",
        "events",
        "grounding",
        "elimination",
        "counts",
        "trace",
        "bayes",
        "restating",
        "conditionals",
        "matrices",
        "questions",
        "updating",
    ],
    ("render",): ["saving", "compiling", "publishing", "formulas", "documents", "figures", "handout"],
}
PATHS = {
    tuple(part for part in path.relative_to(ROOT).with_suffix("").parts if part != "__init__"): path
    for path in sorted(ROOT.rglob("*.py"))
}


@cache
def imported(module):
    """The modules of the package that it names."""
    found = set()
    for node in ast.walk(ast.parse(PATHS[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, *name in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                if package == "exactbayes":
                    found.add(tuple(name) if tuple(name) in PATHS else tuple(name[:-1]))
    return found - {module}


def within(folder):
    """What each file or sub-folder of a folder imports of the others."""
    depth, graph = len(folder), {}
    for module in PATHS:
        if module[:depth] == folder and module[depth:]:
            used = {name[depth] for name in imported(module) if name[:depth] == folder and name[depth:]}
            graph.setdefault(module[depth], set()).update(used - {module[depth]})
    return graph


@pytest.mark.parametrize("folder", ORDERS, ids="/".join)
def test_each_part_imports_only_earlier_ones(folder):
    order, graph = ORDERS[folder], within(folder)
    assert sorted(graph) == sorted(order)
    assert [(part, other) for part in graph for other in graph[part] if order.index(other) > order.index(part)] == []


def test_no_modules_import_one_another_in_a_circle():
    assert len(list(TopologicalSorter({module: imported(module) for module in PATHS}).static_order())) == len(PATHS)


@pytest.mark.parametrize("folder", [name for name, path in PATHS.items() if path.stem == "__init__"], ids="/".join)
def test_no_folders_import_one_another_in_a_circle(folder):
    graph = within(folder)
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_no_two_files_share_a_name():
    names = Counter(path.stem for path in PATHS.values() if path.stem != "__init__")
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("ask", Ask)
def test_each_question_names_its_solver(ask):
    assert callable(solver_of(ask))
