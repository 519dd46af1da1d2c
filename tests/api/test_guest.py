"""The library leaves the interpreter as it found it, and loads nothing until it is used."""

import decimal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import flint
import mpmath
import pytest
import sympy as sp

import exactbayes as eb


def settings():
    return (
        *(flint.ctx.prec, flint.ctx.cap, mpmath.mp.prec, decimal.getcontext().prec, list(warnings.filters)),
        *(sys.get_int_max_str_digits(), sys.getrecursionlimit(), sp.core.parameters.global_parameters.evaluate),
    )


def work(heads):
    post = eb.Beta(1, 1).update(eb.Bernoulli, [1] * heads + [0] * 2)
    bent = eb.Normal(0, 1).update(lambda m: eb.Cauchy(m, 1), heads)
    huge = eb.DiscreteUniform(0, 1, step=0.125).update(eb.Bernoulli, [1, 0] * 4000)
    return post.median().evalf(40), bent.text(digits=25), huge.text(full=True), post.steps.latex()


def test_threads_agree_and_settings_stay():
    before = settings()
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(work, [3, 4, 5]))
    assert together == [work(heads) for heads in (3, 4, 5)]
    with pytest.raises(eb.ImpossibleEvidence):
        eb.Beta(1, 1).update(eb.Bernoulli, [2])
    assert settings() == before


def test_limits_can_be_changed_for_a_block():
    with eb.limits.raised(items=10), pytest.raises(eb.Limit):
        eb.Beta(1, 1).update(eb.Bernoulli, range(100))


def test_loading_is_lazy_and_needs_nothing_of_unix():
    script = """
import signal, sys
import exactbayes, exactbayes.cli
from exactbayes import limits
assert "sympy" not in sys.modules
for name in ("SIGALRM", "alarm", "setitimer"):
    vars(signal).pop(name, None)
sys.modules.update(resource=None, fcntl=None, termios=None)
assert exactbayes.solve("x ~ Beta(1, 2); find E(x)")[0].exact * 3 == 1
assert not {"matplotlib", "numpy", "IPython"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
