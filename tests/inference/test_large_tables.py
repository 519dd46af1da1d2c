"""Networks and grids whose tables are large enough to be planned and added up as lists, against plain sums."""

import itertools
import random
from collections import Counter
from fractions import Fraction as F
from math import comb, prod

import numpy as np
import pytest
import sympy as sp

import exactbayes
from exactbayes.inference.elimination.dense import DenseFactor, summed_densely
from exactbayes.model.conditional_tables import ConditionalTable


def exact(text):
    value = exactbayes.solve(text)[-1].exact
    return F(value.p, value.q)


def made_up(seed, nodes, sizes, most_parents):
    """For each node, its parents and its table in millionths, with a few zeros and rows that miss 1 by a millionth."""
    draw = random.Random(seed)
    states = [draw.choice(sizes) for _ in range(nodes)]
    network = []
    for node, count in enumerate(states):
        parents = draw.sample(range(node), min(node, most_parents))
        table = np.empty([states[x] for x in (*parents, node)], dtype=object)
        for row in np.ndindex(table.shape[:-1]):
            cells = [draw.randrange(10**6 // count) * (draw.random() > 0.05) for _ in range(count - 1)]
            table[row] = [*cells, 10**6 - sum(cells) - (draw.random() < 0.1)]
        network.append((parents, table))
    return network


def written(network, path):
    lines = []
    for node, (parents, table) in enumerate(network):
        states = ", ".join(f"s{k}" for k in range(table.shape[-1]))
        lines.append(f"variable n{node} {{ type discrete [ {table.shape[-1]} ] {{ {states} }}; }}")
        lines.append(f"probability ( n{node} {'|' if parents else ''} {', '.join(f'n{x}' for x in parents)} ) {{")
        for row in np.ndindex(table.shape[:-1]):
            head = f"({', '.join(f's{k}' for k in row)})" if parents else "table"
            lines.append(f"{head} {', '.join(f'{cell / 10**6:.6f}' for cell in table[row])};")
        lines.append("}")
    path.write_text("\n".join(lines))
    return f'network "{path.as_posix()}"'


def weight(network, allowed):
    """By numpy, in floats."""
    operands = []
    for node, (parents, table) in enumerate(network):
        chances = (table / table.sum(axis=-1, keepdims=True)).astype(float)
        mask = [k in allowed.get(node, [k]) for k in range(table.shape[-1])]
        operands += [chances * mask, [*parents, node]]
    return np.einsum(*operands, [], optimize=("greedy", 10**7))


@pytest.mark.parametrize(("seed", "nodes", "sizes"), [(1, 8, [1, 2, 3]), (2, 16, [3, 4, 5]), (3, 14, [2, 6, 7])])
def test_a_network(seed, nodes, sizes, tmp_path):
    network = made_up(seed, nodes, sizes, most_parents=3)
    seen = {node: [network[node][1].shape[-1] - 1] for node in (2, nodes - 3, nodes - 2, nodes - 1)}
    asked = max(set(range(nodes)) - set(seen), key=lambda node: network[node][1].shape[-1])
    observed = " and ".join(f"n{node} = s{value}" for node, [value] in seen.items())
    found = exact(f"{written(network, tmp_path / 'made.bif')}; observe {observed}; find P(n{asked} != s1)")
    assert float(found) == pytest.approx(1 - weight(network, seen | {asked: [1]}) / weight(network, seen), rel=1e-11)


def test_no_row_of_a_network_is_written_out(tmp_path, monkeypatch):
    rows, case = [], ConditionalTable._case
    monkeypatch.setattr(ConditionalTable, "_case", lambda table, number: rows.append(number) or case(table, number))
    text = written(made_up(4, 8, [3], most_parents=2), tmp_path / "made.bif")
    for answer in exactbayes.solve(f"{text}; observe n7 = s2; find P(n3 = s0); find n4; find evidence"):
        str(answer)
    assert 1 not in rows  # the first and the last show what kind of law it is


def test_long_decimals_in_a_file(tmp_path):
    path = tmp_path / "long.bif"
    path.write_text(
        f"variable a {{ type discrete [ 2 ] {{ x, y }}; }} probability ( a ) {{ table 1e-30, 0.{'9' * 30}; }}"
    )
    assert exact(f'network "{path.as_posix()}"; find P(a = x)') == F(1, 10**30)


def test_a_grid_of_two_parameters():
    def likelihood(a, b):
        return F(a, 40) ** 7 * (1 - F(a, 40)) ** 13 * (a * b / 40) ** 9 * (1 - a * b / 40) ** 21

    rows = list(itertools.product(range(41), (F(k, 30) for k in range(31))))
    text = """a ~ Uniform{0..40}; b ~ Uniform{0, 1/30..1}; x ~ Binomial(20, a/40); y ~ Binomial(30, a b/40)
        observe x = 7 and y = 9 and b > 1/10; find E((b - a/3)^3)"""
    kept = [(a, b) for a, b in rows if b > F(1, 10)]
    assert exact(text) == sum((b - F(a, 3)) ** 3 * likelihood(a, b) for a, b in kept) / sum(
        likelihood(*r) for r in kept
    )


def test_the_distribution_on_a_long_grid():
    weights = {k: comb(63, 31) * F(k, 200) ** 31 * F(200 - k, 200) ** 32 for k in range(201)}
    below = itertools.accumulate(weights.values())
    median = next(k for k, total in enumerate(below) if 2 * total >= sum(weights.values()))
    assert exact("k ~ Uniform{0..200}; y ~ Binomial(63, k/200); observe y = 31; find median(k)") == median
    assert (
        exact("k ~ Uniform{0..200}; y ~ Binomial(63, k/200); observe y = 31; find evidence")
        == sum(weights.values()) / 201
    )


def test_a_pool_of_dice_without_its_lowest():
    counts = Counter({(0, 7): 1})
    for _ in range(20):
        before, counts = counts, Counter()
        for ((total, lowest), count), die in itertools.product(before.items(), range(1, 7)):
            counts[total + die, min(lowest, die)] += count
    ways = sum(count for (total, lowest), count in counts.items() if total - lowest >= 80)
    assert exact("d[i] ~ Uniform{1..6}; find P(sum(d[1..20]) - min(d[1..20]) >= 80)") == F(ways, 6**20)


def test_many_hidden_classes_under_one_unknown():
    seen = random.Random(8).choices(range(3), k=100)

    def likelihood(k):
        return prod(comb(2, y) * (F(k, 5) * F(3**y, 16) + F(5 - k, 5) / 4) for y in seen)

    text = f"k ~ Uniform{{1..4}}; c[i] ~ Bernoulli(k/5); y[i] ~ Binomial(2, 1/2 + c[i]/4); observe y = {seen}"
    assert exact(f"{text}; find P(k = 2)") == likelihood(2) / sum(map(likelihood, range(1, 5)))


def test_a_variable_that_only_a_table_of_ones_holds_stays_in_a_sum():
    a, b, c, x = sp.symbols("a b c x")
    domains = {a: tuple(range(8)), b: tuple(range(8)), c: (0, 1, 2), x: tuple(range(8))}
    first, second = np.arange(2, 66).reshape(8, 8), np.arange(70, 134).reshape(8, 8)
    tables = {(a, x): first, (x, b): second, (x, c): np.ones((8, 3), dtype=int)}
    factors = [
        DenseFactor(scope, tuple(map(domains.get, scope)), cells.ravel().tolist(), 1) for scope, cells in tables.items()
    ]
    found = summed_densely(factors, x, domains)
    assert found.symbols == {a, b, c}
    assert found.without(c).without(b).without(a).entries == {(): 3 * int((first @ second).sum())}


def test_each_question_of_a_network_sees_its_own_observations(tmp_path):
    network = made_up(5, 6, [3], most_parents=2)
    text = written(network, tmp_path / "made.bif")
    for node, value in itertools.product((0, 3, 5), (2, 1)):
        seen = {node: [value]}
        found = exact(f"{text}; observe n{node} = s{value}; find P(n4 = s2)")
        assert float(found) == pytest.approx(weight(network, seen | {4: [2]}) / weight(network, seen), rel=1e-11)
