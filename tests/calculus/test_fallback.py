from concurrent.futures import ThreadPoolExecutor

import sympy as sp
from closed_forms import FACTS, assert_true, quadrature, x

from exactbayes.calculus.integration import fallback
from exactbayes.calculus.integration.integrals import integrate
from exactbayes.calculus.integration.outcome import Open

NO_RULE = (sp.tan(x), x, sp.S.Zero, sp.S.One, FACTS)


def test_only_a_patient_call_asks_sympy_and_it_may_come_from_any_thread(monkeypatch):
    monkeypatch.setattr(fallback, "_SECONDS", 60)
    assert isinstance(integrate(*NO_RULE), Open)
    with ThreadPoolExecutor(1) as pool:
        assert_true(pool.submit(integrate, *NO_RULE, patient=True).result(), quadrature)


def test_a_wrong_answer_from_sympy_is_not_believed(monkeypatch):
    monkeypatch.setattr(sp, "integrate", lambda *_: sp.log(sp.cos(1)))
    assert isinstance(integrate(*NO_RULE, patient=True), Open)


def test_sympy_is_stopped_when_its_time_is_up(monkeypatch):
    def endless(*_):
        while True:
            pass

    monkeypatch.setattr(sp, "integrate", endless)
    monkeypatch.setattr(fallback, "_SECONDS", 0.05)
    assert isinstance(integrate(*NO_RULE, patient=True), Open)
