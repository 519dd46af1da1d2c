"""What must hold of any generated problem, whatever its answer is."""

import pytest
import random_questions
from properties import complements_total_one, named_laws_have_mass_one, printed_answers_pass


@pytest.mark.parametrize("seed", range(90))
def test_every_kind_of_question_agrees_with_enumeration(seed):
    case = random_questions.problem(seed)
    allowed = ("right", "excluded", "unsupported") if case.symbolic else ("right",)
    assert random_questions.outcome(case) in allowed, case.text


@pytest.mark.parametrize("seed", range(100, 130))
@pytest.mark.parametrize("holds", [complements_total_one, named_laws_have_mass_one, printed_answers_pass])
def test_a_property(holds, seed):
    case = random_questions.problem(seed)
    assert holds(case), case.text
