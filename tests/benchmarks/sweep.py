"""Time every kind of problem through every interface, at a small size and at ten times that, and the targets.

Each figure is the CPU time of one whole run over that of `python -c "import sympy"`. The problems are in
`problems.toml`. A run that is refused or that passes the cap is listed as such, above all the others.
"""

import csv
import math
import os
import random
import re
import resource
import signal
import subprocess
import sys
import threading
import tomllib
from pathlib import Path
from string import Template
from typing import NamedTuple

from workloads import scratch, write_network

PROBLEMS = tomllib.loads(Path(__file__).with_name("problems.toml").read_text(encoding="utf-8"))
KINDS = PROBLEMS["kinds"]
INTERFACES = ("solve", "steps", "notes", "plot", "mark", "mark-wrong", "python")
PER_MB = 2**20 if sys.platform == "darwin" else 1024
MOST_FOR_MARKING = 1.5  # times solving
MOST_MB = 500
BUSY = 8  # a run may take this many times its cap by the clock, since other work may share the machine


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str
    fault: str = ""


def whole_run(*arguments, cap=3600):
    """Python with these arguments. Its seconds are CPU time, children included, and infinite past the cap."""

    def capped():
        resource.setrlimit(resource.RLIMIT_CPU, (cap, cap))

    with scratch("output.txt").open("w+", encoding="utf-8") as output:
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=output, stderr=output, preexec_fn=capped)
        clock = threading.Timer(BUSY * cap, os.kill, (process.pid, signal.SIGKILL))
        clock.start()
        _, process.returncode, usage = os.wait4(process.pid, 0)
        clock.cancel()
        output.seek(0)
        text = output.read()
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / PER_MB
    if seconds >= cap or os.WIFSIGNALED(process.returncode):
        return Run(math.inf, megabytes, text, f"over {cap} s")
    return Run(seconds, megabytes, text, "refused" if process.returncode else "")


def import_time():
    return min(whole_run("-c", "import sympy").seconds for _ in range(3))


def blanks(n):
    """What each $name stands for at size n: numbers, seeded data, repeated statements and files."""
    draw = random.Random(n)
    reals = [round(draw.gauss(1, 2), 2) for _ in range(n)]
    counts = [draw.randint(0, 6) for _ in range(n)]
    clues = [f"C{k}" for k in range(n)]
    tests = "".join(f"P({clue} | H) = 0.8; P({clue} | not H) = 0.6; " for clue in clues)
    pairs = "".join(f"; P(A{k} or A{k + 1}) <= 0.9" for k in range(1, n))
    return {
        "n": n,
        "last": n - 1,
        "half": n // 2,
        "third": n // 3,
        "total": sum(counts),
        "reals": reals,
        "counts": counts,
        "bits": [draw.randint(0, 1) for _ in range(n)],
        "sizes": [round(draw.uniform(1, 9), 2) for _ in range(n)],
        "updates": "; ".join(f"observe y = [{count}]" for count in counts),
        "turns": "; ".join(f"observe y = [{count}]; find E(r)" for count in counts),
        "clues": f"{tests}independent {', '.join(clues)} given H; observe {' and '.join(clues)}",
        "overlaps": "; ".join(f"P(A{k}) = 0.7" for k in range(n + 1)) + pairs,
        "network": scratch("network.bif"),
        "table": scratch("data.csv"),
    }


class Problem:
    """An entry of the table at one size, with its files written."""

    def __init__(self, entry, size, cap):
        values = blanks(size)
        self.parts = {key: Template(text).substitute(values) for key, text in entry.items() if isinstance(text, str)}
        self.cap = cap
        self._solved = None
        if "$network" in entry.get("model", ""):
            write_network(size)
        values["table"].write_text("\n".join(map(str, ["y", *values["reals"]])))

    def run(self, interface):
        """None if it has nothing to offer this interface."""
        drawn = self.parts.get("drawn", self.parts.get("find"))
        match interface:
            case "solve":
                self._solved = self._solved or self._command("solve", self.parts["find"])
                return self._solved
            case "steps":
                return self._command("solve", self.parts["find"], "--steps")
            case "notes":
                return self._command("notes", drawn)
            case "plot":
                found = self._command("plot", drawn, "-o", scratch("figure.tex"))
                return None if "nothing that can be drawn" in found.output else found
            case "mark":
                solved = self.run("solve")
                return None if solved.fault else self._marking(pasted(solved.output), "1 (correct|rounded)")
            case "mark-wrong":
                return self._marking(self.parts.get("wrong", "0.98765"), "1 wrong")
        scratch("script.py").write_text(f"import sympy as sp\nfrom exactbayes import *\n{self.parts['python']}\n")
        return whole_run(scratch("script.py"), cap=self.cap)

    def _command(self, name, question, *options):
        path = scratch("problem.bayes")
        path.write_text(f"{self.parts['model']}\nfind {question}\n")
        return whole_run("-m", "exactbayes", name, path, *options, "--limit", "seconds=100000", cap=self.cap)

    def _marking(self, answer, verdict):
        with scratch("class.csv").open("w", encoding="utf-8", newline="") as sheet:
            csv.writer(sheet).writerows([("name", "Q1"), ("Ada", answer)])
        found = self._command("mark", self.parts["find"], scratch("class.csv"))
        return found if found.fault or re.search(verdict, found.output) else found._replace(fault="misjudged")


def pasted(output):
    """A printed answer as a student would copy it: its first line, or just its decimals."""
    return output.partition("\n")[0].rpartition("≈")[2].strip()


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def ratio(run, unit):
    if run is None:
        return ""
    return run.fault or f"{run.seconds / unit:.1f}"


def badness(run, unit):
    if run is None:
        return 0
    return math.inf if run.fault else run.seconds / unit


def sweep(names, cap):
    """Of the kinds and the interfaces that are named; of all, where none is. A row is as bad as its worst figure."""
    kinds = [kind for kind in KINDS if kind in names] or list(KINDS)
    interfaces = [interface for interface in INTERFACES if interface in names] or INTERFACES
    rows = []
    for kind in kinds:
        unit = import_time()  # again for each kind, because a machine's speed drifts
        for size in (KINDS[kind]["size"], 10 * KINDS[kind]["size"]):
            problem = Problem(KINDS[kind], size, cap)
            is_too_slow = "solve" in interfaces and problem.run("solve").seconds == math.inf
            runs = {name: None if is_too_slow and name != "solve" else problem.run(name) for name in interfaces}
            cells = [f"{kind}, {size:,}", *(ratio(run, unit) for run in runs.values())]
            if runs.get("solve") and runs.get("mark"):
                cells.append(ratio(runs["mark"], runs["solve"].seconds))
            else:
                cells.append("")
            cells.append(f"{max((run.megabytes for run in runs.values() if run), default=0):.0f}")
            print(*cells, sep="\t", file=sys.stderr, flush=True)
            rows.append((max(badness(run, unit) for run in runs.values()), cells))
    heading("Problem", *interfaces, f"mark over solve (at most {MOST_FOR_MARKING})", "Peak MB")
    for _, cells in sorted(rows, key=lambda pair: -pair[0]):
        row(*cells)


def targets(cap):
    heading("Problem", "Times `import sympy`", "At most", f"Peak MB (at most {MOST_MB})")
    for title, entry in PROBLEMS["targets"].items():
        unit, problem = import_time(), Problem(entry, entry["size"], cap)
        found = problem.run("solve" if "model" in entry else "python")
        row(title, ratio(found, unit), entry["most"], f"{found.megabytes:.0f}")
    heading("Marking one right answer", "Times solving it", "At most")
    for kind in ("conjugate", "hidden-markov", "gaussian-chain", "hdi", "digits"):
        problem = Problem(KINDS[kind], KINDS[kind]["size"], cap)
        row(kind, ratio(problem.run("mark"), problem.run("solve").seconds), MOST_FOR_MARKING)
