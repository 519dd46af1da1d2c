"""The benchmark's problems. Each is a function of its size, and its first question is the one that peers answer."""

import itertools
import random
import tempfile
from pathlib import Path

UMBRELLAS = [1, 0, 1, 1, 0, 0, 1, 0, 0, 1]
SERIALS = [41, 77, 23]


def scratch(name):
    """Where a workload's file goes. `run.py` gives each run a temporary folder of its own."""
    return Path(tempfile.gettempdir(), name)


def coin(tosses):
    heads = tosses * 51 // 100
    return f"""
        p ~ Uniform(0, 1); toss[i] ~ Bernoulli(p); observe toss = [1]*{heads} + [0]*{tosses - heads}
        find E(p)"""


def coin_interval(tosses):
    return coin(tosses) + "; find interval(p, 95%)"


def polynomial_prior(tosses):
    return coin(tosses).replace("Uniform(0, 1)", "proportional 2 - p + 4p^3 on [0, 1]")


def two_rates(trials):
    return f"""
        a ~ Uniform(0, 1); b ~ Uniform(0, 1); x ~ Binomial({trials}, a); y ~ Binomial({trials}, b)
        observe x = {trials * 13 // 100} and y = {trials * 12 // 100}; find P(a > b)"""


def serial_numbers(most):
    return f"N ~ Uniform{{1..{most}}}; x[i] ~ Uniform{{1..N}}; observe x = {SERIALS}; find E(N)"


def grid(steps):
    return f"""
        k ~ Uniform{{0..{steps}}}; toss[i] ~ Bernoulli(k/{steps}); observe toss = [1]*130 + [0]*120
        find E(k)"""


def dice(count):
    return f"die[i] ~ Uniform{{1..6}}; observe sum(die[1..{count}]) = {4 * count}; find P(die[1] = 6)"


def chain(days):
    return f"""
        rain[1] ~ Bernoulli(1/2); rain[i] ~ Bernoulli(0.3 + 0.4 rain[i-1]); umbrella[i] ~ Bernoulli(0.2 + 0.7 rain[i])
        observe umbrella = {UMBRELLAS}*{days // 10}; find P(rain[{days}] = 1)"""


def change_point(years):
    counts = [(year * year + 3) % (6 if year < years // 3 else 3) for year in range(years)]
    return f"""
        k ~ Uniform{{1..{years - 1}}}; a ~ Exponential(rate=1); b ~ Exponential(rate=1)
        y[i] ~ Poisson(a if i <= k else b); observe y = {counts}; find E(k)"""


def csv_rows(rows):
    values = random.Random(1)
    data = scratch("data.csv")
    data.write_text("y\n" + "".join(f"{values.gauss(10, 1):.2f}\n" for _ in range(rows)))
    return f"""
        v ~ InverseGamma(2, 3); mu ~ Normal(10, var=v); y[i] ~ Normal(mu, var=v); observe y = column("{data}", "y")
        find E(mu)"""


def network_tables(nodes):
    """For each binary node: its parents, and the chance in hundredths of `yes` for each row of them."""
    choose = random.Random(nodes)
    for node in range(nodes):
        parents = sorted(choose.sample(range(max(0, node - 6), node), min(node, 3)))
        yield node, parents, {row: choose.randint(5, 95) for row in itertools.product((0, 1), repeat=len(parents))}


def write_network(nodes):
    states, lines = ("no", "yes"), ["network made_up {\n}"]
    lines += [f"variable n{node} {{\n  type discrete [ 2 ] {{ no, yes }};\n}}" for node in range(nodes)]
    for node, parents, rows in network_tables(nodes):
        lines.append(f"probability ( n{node}{' | ' * bool(parents)}{', '.join(f'n{p}' for p in parents)} ) {{")
        for row, chance in rows.items():
            head = f"({', '.join(states[state] for state in row)})" if parents else "table"
            lines.append(f"  {head} {(100 - chance) / 100}, {chance / 100};")
        lines.append("}")
    scratch("network.bif").write_text("\n".join(lines) + "\n")


def network(nodes):
    write_network(nodes)
    return f"""
        network "{scratch("network.bif")}"; observe n{nodes - 1} = yes and n{nodes // 2} = no
        find P(n{nodes // 2 - 1} = yes)"""


def spam_filter(_):
    return "P(spam) = 0.6; P(word | spam) = 0.11; P(word | not spam) = 0.01; find P(spam | word)"


def symbolic_coin(_):
    return """
        assume a, b > 0; assume n in {1..oo}; assume k in {0..n}
        p ~ Beta(a, b); x ~ Binomial(n, p); observe x = k; find p; find E(p)"""
