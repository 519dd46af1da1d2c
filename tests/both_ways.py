"""Seeded random problems, each stated both as text and in Python. Two in three have a fault planted in them.

`python tests/both_ways.py FIRST LAST` compares the two ways in over a range of seeds.
"""

import random
import sys
from collections import Counter
from typing import NamedTuple

import sympy as sp

import exactbayes as eb

FAULTS = ("law", "argument", "data", "label", "size", "condition", "question", "index", "statement")
SYMBOLS = {"a": sp.Symbol("a", positive=True), "n": sp.Symbol("n", integer=True, positive=True)}


class Both(NamedTuple):
    text: str
    python: str


def both(text, python=None, *parts):
    """Two templates, with each # filled by the next part and each #k by the k-th. With one, they are alike."""

    def filled(template, side):
        first, *rest = template.split("#")
        for position, piece in enumerate(rest):
            if piece[:1].isdigit():
                position, piece = int(piece[0]), piece[1:]
            first += parts[position][side] + piece
        return first

    return Both(filled(text, 0), filled(python or text, 1))


def fraction(top, bottom):
    return Both(f"({top}/{bottom})", f"R({top}, {bottom})")


def word(label):
    return Both(label, repr(label))


class Problem:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fault = self.pick(*FAULTS) if seed % 3 else None
        self.is_faulty = False
        self.is_declared = False  # a Python model has no order of lines, so `.next` has no meaning inside it
        self.text, self.python = ["assume a > 0", "assume n in {1..oo}"], ["facts = []"]
        self.numbers, self.switches, self.labelled, self.chances, self.sequences = [], [], [], [], []
        if self.random.random() < 0.15:
            self.state_events()
        else:
            self.state_variables()

    def pick(self, *options):
        return self.random.choice(options)

    def slips(self, kind):
        """Whether the one fault goes here."""
        if kind != self.fault or self.is_faulty or self.random.random() < 0.4:
            return False
        self.is_faulty = True
        return True

    def add(self, line):
        self.text.append(line.text)
        self.python.append(line.python)

    def tell(self, text, python, *parts):
        self.add(both(text, f"facts.append({python})", *parts))

    def declare(self, name, law, maker="rv"):
        head, draw = (name, name) if maker == "rv" else (f"{name}[i]", f"{name}[1]")
        self.add(both(f"{head} ~ #", f"{name} = {maker}('{name}', #)", law))
        self.mention(draw)

    def mention(self, draw):
        """A text's model holds every variable, but Python's only those that something mentions."""
        self.python.append(f"facts.append({draw} == {draw})")

    # Expressions

    def small(self):
        return both(str(self.random.randint(0, 3)))

    def number(self, depth=1):
        if self.slips("label"):
            return both(self.pick(*self.labelled))
        if self.slips("size"):
            return self.pick(both("sum(p*[1, 2, 3][1..3])", "(p*[1, 2, 3]).sum()"), both("(s + 1)"))
        if self.sequences and self.random.random() < 0.3:
            return self.of_sequence()
        if depth == 0 or self.random.random() < 0.45:
            return both(self.pick(*self.numbers))
        first, second = self.number(depth - 1), self.pick(self.small, lambda: self.number(0))()
        return self.pick(
            lambda: both("(# + #)", None, first, second),
            lambda: both("(# - #)", None, first, second),
            lambda: both("(#*#)", None, first, second),
            lambda: both("(#/#)", None, first, second),
            lambda: both("(#^#)", "(#**#)", first, second),
            lambda: both("(# mod #)", "(# % #)", first, second),
            lambda: both("abs(# - #)", None, first, second),
            lambda: both("max(#, #)", "maximum(#, #)", first, second),
            lambda: both("sqrt(# - #)", None, first, second),
            lambda: both("choose(#, #)", None, first, second),
            lambda: both("[5, 7, 2, 1][# + 1]", "vector([5, 7, 2, 1])[# + 1]", first),
            lambda: both("(#1 if #0 else #2)", "where(#, #, #)", self.event(0), first, second),
            lambda: both("(#1 + #0)", None, first, self.event(0)),
            self.looked_up,
        )()

    def looked_up(self):
        keys = ["red", "blue"]
        if self.slips("label"):
            keys = self.pick(["rde", "bleu"], ["red", "bleu"], ["red"], ["red", "blue", "green"])
        rows = (", ".join(f"{key}: {k}" for k, key in enumerate(each, 1)) for each in (keys, map(repr, keys)))
        subject = self.pick(*self.numbers) if self.slips("label") else self.pick(*self.labelled)
        return both("{#}[" + subject + "]", f"lookup({subject}, {{#}})", Both(*rows))

    def of_sequence(self):
        name, low = self.pick(*self.sequences), self.random.randint(1, 2)
        high = low + self.random.randint(0, 2)
        if self.slips("index"):
            low, high = self.pick((0, 2), (3, 1), (-1, 1), (2, 1))
        run = Both(f"{name}[{low}..{high}]", f"{name}.draws({low}, {high})")
        weights = str([1, 2, 3, 4][: max(high - low + 1, 1) + self.slips("size")])
        summary = self.pick("sum", "mean", "max", "min", "var" if high > low else "sum")
        return self.pick(
            both(f"{name}[{low}]"),
            Both(f"{name}[next]", f"{name}.next") if self.is_declared else both(f"{name}[3]"),
            both(f"{summary}(#)", f"#.{summary}()", run),
            both("count(# > 0)", "(# > 0).count()", run),
            both(f"sum(#*{weights}[1..{weights[-2]}])", f"(#*vector({weights})).sum()", run),
        )

    def event(self, depth=1):
        if self.slips("condition"):
            return self.pick(both("k"), both("c"), both("(k + 1)"), both("(k > 9)"), both("(b = 2)", "(b == 2)"))
        if self.slips("label"):
            return self.pick(
                both("(c = rde)", "(c == 'rde')"),
                both("(c = 1)", "(c == 1)"),
                both("(b = red)", "(b == 'red')"),
                both("(k != red)", "(k != 'red')"),
                both("(c = b)", "(c == b)"),
                both("(k = c)", "(k == c)"),
                both("(c = a)", "(c == a)"),
                both("(c = k + 1)", "(c == k + 1)"),
                both("(c > 1)"),
                both("(c in {red, rde})", "c.isin(['red', 'rde'])"),
            )
        if depth and self.random.random() < 0.3:
            shape = self.pick(("(# and #)", "(# & #)"), ("(# or #)", "any_of(#, #)"), ("(# and not #)", "(# & ~#)"))
            return both(*shape, self.event(0), self.event(0))
        sign = self.pick("=", "!=", "<", "<=", ">")
        return self.pick(
            lambda: both(self.pick(*self.switches)),
            lambda: both("(# = #)", "(# == #)", both(self.pick(*self.labelled)), word(self.pick("red", "blue"))),
            lambda: both(f"(# {sign} #)", f"(# {'==' if sign == '=' else sign} #)", self.number(depth), self.small()),
            lambda: both(f"(# {sign} #)", f"(# {'==' if sign == '=' else sign} #)", self.number(0), self.number(0)),
            lambda: both("(# in {0, 2})", "#.isin([0, 2])", self.number(0)),
            lambda: both("(# in [1, 3))", "#.isin(sp.Interval.Ropen(1, 3))", self.number(0)),
            lambda: both("all(s[1..2])", "s[:2].all()"),
            lambda: both("any(s[2..3] = 0)", "(s.draws(2, 3) == 0).any()"),
        )()

    def chance(self):
        if self.slips("argument"):
            return self.pick(fraction(3, 2), fraction(-1, 2), both("k"), both("c"), word("red"), both("[1, 0]"))
        return self.pick(
            lambda: fraction(1, self.pick(2, 3, 4)),
            lambda: Both("0.3", "0.3"),
            lambda: both("((k + 1)/5)"),
            lambda: both("(1/4 if # else 2/3)", "where(#, '1/4', '2/3')", both(self.pick(*self.switches))),
            lambda: both(self.pick(*self.chances)) if self.chances else fraction(1, 5),
        )()

    # Laws

    def law(self):
        if self.slips("law"):
            return self.pick(*FAULTY_LAWS)
        return self.pick(
            lambda: both("Bernoulli(#)", None, self.chance()),
            lambda: both("Binomial(#, #)", None, self.pick(both("k"), both("2")), self.chance()),
            lambda: both("Uniform{0..k}", "DiscreteUniform(0, k)"),
            lambda: both("Uniform{0, 2..4}", "DiscreteUniform(0, 4, step=2)"),
            lambda: both("Uniform{1, 3}", "DiscreteUniform([1, 3])"),
            lambda: both("proportional {0: 1, 2: k + 1}", "Table({0: 1, 2: k + 1}, proportional=True)"),
            lambda: both("draw from {0: 4, 1: 3}", "Urn({0: 4, 1: 3})"),
            lambda: both("Binomial(3, #) truncated to [1, 2]", "Binomial(3, #).truncated(1, 2)", self.chance()),
            lambda: both(
                "Mixture(1/3: Point(2), 2/3: Bernoulli(#))",
                "Mixture(('1/3', Point(2)), ('2/3', Bernoulli(#)))",
                self.chance(),
            ),
        )()

    def state_variables(self):
        self.declare("c", both("{red: 1/4, blue: 3/4}", "Table({'red': '1/4', 'blue': '3/4'})"))
        self.declare("b", both("Bernoulli(1/3)", "Bernoulli('1/3')"))
        self.declare("k", both("Binomial(2, (1 + b)/3)"))
        self.declare("p", both("Multinomial(2, [1/2, 1/2])", "Multinomial(2, [0.5, 0.5])"))
        self.labelled, self.switches, self.numbers = ["c"], ["b"], ["b", "k", "k", "p[1]"]
        if self.random.random() < 0.25:
            self.declare("theta", both(self.pick("Beta(2, 3)", "Uniform(0, 1)", "Beta(a, 1)")))
            self.chances.append("theta")
        self.declare("s", both("Bernoulli(#)", None, self.chance()), "iid")
        self.sequences.append("s")
        for name in ("u", "v")[: self.pick(1, 1, 2)]:
            self.pick(self.add_single, self.add_cases, self.add_definition, self.add_sequence, self.add_chain)(name)
        self.is_declared = True
        for _ in range(self.pick(0, 1, 1, 2)):
            self.pick(self.observe_list, self.observe_list, self.observe_event, self.restrict)()
        self.ask(self.question())

    def add_single(self, name):
        if self.slips("size"):
            return self.add(both(f"({name}, w) ~ #", f"{name}, w = rv(('{name}', 'w'), #)", self.law()))
        self.declare(name, self.law())
        return self.numbers.append(name)

    def add_cases(self, name):
        first, rest = self.event(0), None
        if self.slips("condition"):
            first, rest = self.pick((both("(k > 0)"), both("(k < 2)")), (both("(k > 1)"), both("(k < 1)")))
        text = f"{name} | #0 ~ #1\n{name} | {'#3' if rest else 'otherwise'} ~ #2"
        python = f"{name} = rv('{name}', Cases((#0, #1), {'(#3, #2)' if rest else 'otherwise=#2'}))"
        self.add(both(text, python, first, self.law(), self.law(), rest))
        self.mention(name)
        self.numbers.append(name)

    def add_definition(self, name):
        value = self.pick(both("2*b"), both("s[1]"), both("max(s[1..2])", "s[:2].max()"))
        self.add(both(f"{name} = k + #", f"{name} = rv('{name}', k + #)", value))
        self.numbers.append(name)

    def add_sequence(self, name):
        self.declare(name, self.law(), "iid")
        self.sequences.append(name)

    def add_chain(self, name):
        lag = self.pick("", " + 1") if self.slips("index") else " - 1"
        step = both(f"Bernoulli((1 + {name}[i{lag}])/4)")
        if self.slips("size"):
            step = both("Multinomial(2, [1/2, 1/2])", "Multinomial(2, [0.5, 0.5])")
        python = f"{name} = chain('{name}', Bernoulli(#0))\n{name}.then(lambda _, i: #1)"
        self.add(both(f"{name}[1] ~ Bernoulli(#0)\n{name}[i] ~ #1", python, self.chance(), step))
        self.mention(f"{name}[1]")
        self.sequences.append(name)

    # Data and statements

    def observe_list(self):
        subject = both(self.pick(*self.sequences))
        data = both(str([self.pick(0, 1) for _ in range(self.pick(1, 2, 3))]))
        if self.slips("data"):
            data = self.pick(both("[1, 7]"), both("1"), both("[[1, 0]]"), both("[1, #]", None, word("red")))
        elif self.slips("data"):
            subject = self.pick(both("k"), both("p"), both("s[1..2]", "s[:2]"), both("s[1..n]", "s[:n]"))
        elif self.random.random() < 0.15:
            data = self.pick(both("[]"), both("[b, 1]"))
        self.tell("observe # = #", "# == #", subject, data)

    def observe_event(self):
        if self.random.random() < 0.15:
            return self.tell("observe likelihood 1 + #", "likelihood(1 + #)", self.number(0))
        return self.tell("observe # or k = 1", "any_of(#, k == 1)", self.event())

    def restrict(self):
        if self.slips("statement"):
            return self.tell(*self.pick(*FAULTY_STATEMENTS))
        return self.tell(*self.pick(("require k > 0", "require(k > 0)"), ("assume a < 2", "assume(a < 2)")))

    def state_events(self):
        self.add(both("events A, B, C", "A, B, C = events('A B C')"))
        self.python.append("facts += [event == event for event in (A, B, C)]")

        def event():
            one, other = (both(name) for name in self.random.sample("ABC", 2))
            shapes = [("#", "#"), ("#", "#"), ("not #", "~#"), ("# and #", "# & #"), ("# or #", "any_of(#, #)")]
            return both(*self.pick(*shapes, ("# != #", "# != #")), one, other)

        for _ in range(self.pick(1, 2, 3)):
            value = fraction(3, 2) if self.slips("argument") else fraction(1, self.pick(2, 3, 4))
            if self.slips("statement"):
                self.tell(*self.pick(("partition A", "partition(A)"), ("P(A) = E(B)", "P(A) == E(B)")))
            self.pick(
                lambda: self.tell("P(#) = #", "P(#) == #", event(), value),  # noqa: B023
                lambda: self.tell("P(# | #) = #", "P(#, given=#) == #", event(), event(), value),  # noqa: B023
                lambda: self.tell("odds(#) >= #", "odds(#) >= #", event(), value),  # noqa: B023
                lambda: self.tell("disjoint #, #", "disjoint(#, #)", event(), event()),
                lambda: self.tell("independent A, B given C", "independent(A, B, given=C)"),
            )()
        shapes = [("P(#)", None), ("P(# | #)", "P(#, given=#)"), ("independent(#, #)", None), ("disjoint(#, #)", None)]
        self.ask(both(*self.pick(*shapes, ("E(P(#0 | A))", "E(P(#0, given=A))")), event(), event()))

    # Questions

    def question(self):
        if self.slips("question"):
            return self.pick(*FAULTY_QUESTIONS)
        if self.slips("index"):
            return both(f"E(p[{self.pick(0, 3, 1.5)}])")
        # After a text's bar `and` is a comma, so a condition is one event or one variable.
        condition = self.pick(lambda: self.event(0), lambda: both(self.pick("b", "k", "c", "s[1]")))
        moment = self.pick("E", "Var", "SD", "median", "mode", "entropy")
        return self.pick(
            lambda: both("P(#)", None, self.event()),
            lambda: both("odds(#)", None, self.event()),
            lambda: both("P(# | #)", "P(#, given=#)", self.event(), condition()),
            lambda: both(f"{moment}(#)", None, self.number()),
            lambda: both("E(# | #)", "E(#, given=#)", self.number(), condition()),
            lambda: both("Var(E(# | #))", "Var(E(#, given=#))", self.number(0), condition()),
            lambda: both("E(E(k | b) - E(k | #))", "E(E(k | b) - E(k, given=#))", condition()),
            lambda: both("E(E(# | b) | #)", "E(E(#, given=b), given=#)", self.number(0), condition()),
            lambda: both("E(#)/P(#)", None, self.number(0), self.event(0)),
            lambda: both("Cov(#, #)", None, self.number(0), self.number(0)),
            lambda: both("k + #", None, self.number()),
            lambda: both("(k, #)", None, self.number(0)),
            lambda: both("k | #", "k | #", self.pick(both("b"), both("c"), both("(p[1] > 0)"))),
            lambda: both("density(k = #)", "density(k == #)", self.small()),
            lambda: both("quantile(#, 0.7)", None, self.number(0)),
            lambda: both("interval(#, 80%)", "interval(#, '80%')", self.number(0)),
            lambda: both("independent(#, #)", None, condition(), condition()),
            lambda: both("bayes_factor(#, #)", None, self.event(0), self.event(0)),
            lambda: both("evidence", "evidence()"),
            lambda: both("mle(b)"),
            lambda: both("argmax(P(c = d), d in {red, blue})", "argmax(P(c == d), d, among=['red', 'blue'])"),
            lambda: both("argmin(E((# - d)^2), d)", "argmin(lambda d: E((# - d)**2))", self.number(0)),
            lambda: both("solve(E(a*k) = 1, a)", "solve_for(E(a*k) == 1, a)"),
        )()

    def ask(self, question):
        self.add(both("find #", "found = given(*facts).find(#)", question))


FAULTY_LAWS = [
    both("Gamma(2, 3)"),
    both("Geometric(0.5)"),
    both("Binomial(3)"),
    both("Binomial(2.5, 0.5)"),
    both("Poisson(rate=2, size=1)"),
    both("Normal(0, sd=-1)"),
    both("Uniform(2, 1)"),
    both("Uniform(0, oo)", "Uniform(0, sp.oo)"),
    both("Categorical([0.5, 0.4])"),
    both("Point([1, 2])"),
    both("{0: 0.5, 1: 0.4}", "Table({0: 0.5, 1: 0.4})"),
    both("{0: 1.5, 1: -0.5}", "Table({0: 1.5, 1: -0.5})"),
    both("{0.5: 0.5, 1/2: 0.5}", "Table({0.5: 0.5, '1/2': 0.5})"),
    both("{0: red, 1: 0.5}", "Table({0: 'red', 1: 0.5})"),
    both("{(0, 1): 0.5, 1: 0.5}", "Table({(0, 1): 0.5, 1: 0.5})"),
    both("{(0, 1): 1}", "Table({(0, 1): 1})"),
    both("Uniform{1, 2, 1}", "DiscreteUniform([1, 2, 1])"),
    both("Uniform{}", "DiscreteUniform([])"),
    both("Uniform{6..1}", "DiscreteUniform(6, 1)"),
    both("Uniform{0, 0..1}", "DiscreteUniform(0, 1, step=0)"),
    both("Uniform{0, 0.3..1}", "DiscreteUniform(0, 1, step=0.3)"),
    both("Uniform{1..k}", "DiscreteUniform(1, k)"),
    both("Uniform{1..c}", "DiscreteUniform(1, c)"),
    both("Poisson(1) truncated to [3, 1]", "Poisson(1).truncated(3, 1)"),
    both("Dirichlet([1, 1]) truncated to [0, 1]", "Dirichlet([1, 1]).truncated(0, 1)"),
    both("Mixture(0.5: Point(1), 0.4: Point(2))", "Mixture((0.5, Point(1)), (0.4, Point(2)))"),
    both("Mixture(0.5: Point(1), 0.5: Dirichlet([1, 1]))", "Mixture((0.5, Point(1)), (0.5, Dirichlet([1, 1])))"),
    both("density 3 on [0, 1]", "Density(3, (d, 0, 1))"),
    both("density 1 on [1, 0]", "Density(1, (d, 1, 0))"),
]
FAULTY_STATEMENTS = [
    ("require a > 1", "require(a > 1)"),
    ("require k > 5", "require(k > 5)"),
    ("require k", "require(k)"),
    ("assume k > 0", "assume(k > 0)"),
    ("assume 1 > 2", "assume(sp.false)"),
    ("P(b) = 0.5", "P(b) == 0.5"),
    ("independent b, k > 0", "independent(b, k > 0)"),
    ("disjoint b", "disjoint(b)"),
    ("observe likelihood c", "likelihood(c)"),
]
FAULTY_QUESTIONS = [
    both("quantile(k, 2)"),
    both("hdi(k, b)"),
    both("interval(k, 0.9) + 1"),
    both("mode()"),
    both("E(c)"),
    both("E(p)"),
    both("E(s)"),
    both("E(k | 2)", "E(k, given=2)"),
    both("E(k | b + 1 = 5)", "E(k, given=b + 1 == 5)"),
    both("E(k) | b", "E(k) | b"),
    both("(E(k), E(b))"),
    both("E(k - E(k | b))"),
    both("E(mean(k))", "E(k.mean())"),
    both("E(count(p))", "E(p.count())"),
    both("E(sum(p[1..3]))", "E(p[:3].sum())"),
    both("E(log(k, 2))"),
    both("s[1..n]", "s[:n]"),
    both("P(p = [1, 1, 0])", "P(p == [1, 1, 0])"),
    both("density(k > 1)"),
    both("solve(E(k) = 1, k)", "solve_for(E(k) == 1, k)"),
    both("least(E(k) > 1, 3)", "least(E(k) > 1, 3)"),
    both("independent(k, b = 1)", "independent(k, b == 1)"),
    both("argmax(P(c = d), d in {1, 2})", "argmax(P(c == d), d, among=[1, 2])"),
    both("argmax(E(k*d), d in {buy, wait})", "argmax(lambda d: E(k*d), among=['buy', 'wait'])"),
    both("argmax(E(k*(d = by)), d in {buy, wait})", "argmax(lambda d: E(k*(d == 'by')), among=['buy', 'wait'])"),
]


def _by_text(problem):
    return eb.solve("\n".join(problem.text), symbols=SYMBOLS.values())[-1]


def _by_python(problem):
    names = {name: getattr(eb, name) for name in eb.__all__} | SYMBOLS | {"sp": sp, "R": sp.Rational}
    names["d"] = sp.Symbol("d")
    exec("\n".join(problem.python), names)
    return names["found"]


def outcomes(problem):
    """By text and by Python: the kind of refusal, or else the answer."""
    found = []
    for solve in (_by_text, _by_python):
        try:
            found.append(solve(problem))
        except eb.ExactBayesError as error:
            found.append(error.kind)
    return found


def agree(ours, theirs):
    if isinstance(ours, str) or isinstance(theirs, str):
        return isinstance(ours, str) and ours == theirs
    if isinstance(ours, eb.Distribution):
        return ours == theirs
    # A number with no formula equals only its own copies, but prints its digits.
    return str(ours.exact) == str(theirs.exact) and ours.provisos == theirs.provisos


if __name__ == "__main__":
    tally = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2]) + 1):
        case = Problem(seed)
        text, python = outcomes(case)
        tally[text if isinstance(text, str) else "answered"] += 1
        if not agree(text, python):
            tally["DIFFERENT"] += 1
            print(f"# seed {seed}: {text} / {python}", *case.text[6:], case.python[-1], sep="\n", flush=True)
    print(dict(tally))
