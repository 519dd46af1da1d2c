"""Short ways to judge answers, and to list many of them."""

from functools import cache

from exactbayes.render.documents.class_marks import Paper


@cache
def judge_of(problem, question):
    return Paper(f"{problem}\nfind {question}").judge(0)


def outcome(problem, question, answer):
    """The verdict; for a wrong answer, the mistake."""
    verdict = judge_of(problem, question).typed(answer)
    return verdict.mistake or str(verdict.grade)


def listed(text):
    """Lines of `@ problem`, `? question` and `outcome answer`, as (problem, question, answer, outcome)."""
    rows, problem, question = [], "", ""
    for mark, _, rest in (line.partition(" ") for line in text.strip().splitlines()):
        if mark == "@":
            problem = rest
        elif mark == "?":
            question = rest
        elif mark:
            rows.append((problem, question, rest.strip(), mark))
    return rows
