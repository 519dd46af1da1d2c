"""Print the figures of docs/performance.md. It needs Unix; a peer that is not installed is left out.

python tests/benchmarks/run.py [command] [peers] [growth] [FILE.bayes ...]
"""

import compileall
import importlib
import importlib.util
import math
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import workloads as w
from peers import PEERS

RUNS = 5
SECONDS = 30
PER_MB = 2**20 if sys.platform == "darwin" else 1024
COMMAND = [
    *((w.spam_filter, 1), (w.coin, 10), (w.symbolic_coin, 1), (w.coin_interval, 10**4), (w.coin_interval, 10**6)),
    *((w.polynomial_prior, 1000), (w.two_rates, 10**4), (w.grid, 1000), (w.dice, 100), (w.chain, 1000)),
    *((w.change_point, 100), (w.csv_rows, 10**4), (w.network, 70), (w.serial_numbers, 10**5)),
]
COMPARED = [
    *((w.coin, 1000), (w.coin, 10**4), (w.polynomial_prior, 1000), (w.two_rates, 100), (w.serial_numbers, 10**4)),
    *((w.grid, 1000), (w.grid, 10**4), (w.dice, 100), (w.chain, 1000), (w.network, 16), (w.network, 70)),
]
GROWING = [(w.coin, 10**4), (w.chain, 100), (w.grid, 1000), (w.csv_rows, 10**4)]


def whole_run(*arguments):
    """CPU seconds, children included, and the peak memory in MB."""
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / PER_MB


def work(peer, workload, size):
    """In a fresh process, after the imports and a small warm-up: CPU seconds and the answer."""
    if peer:
        solve = getattr(peer(importlib.import_module(peer.module)), workload.__name__)
    else:
        import exactbayes

        def solve(size):
            return exactbayes.solve(texts[size])[0].exact

    small = 100 if workload is w.serial_numbers else 10
    texts = {small: workload(small)}
    solve(small)
    texts[size] = workload(size)
    start = time.process_time()
    answer = solve(size)
    spent = time.process_time() - start
    return spent, answer if isinstance(answer, float) else Fraction(answer.numerator, answer.denominator)


def timed(peer, workload, size):
    found = []
    while len(found) < 3 and sum(spent for spent, _ in found) < 3:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                found.append(pool.apply_async(work, (peer, workload, size)).get(SECONDS))
            except multiprocessing.TimeoutError:
                return math.inf, None
    return min(found)


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def seconds(spent):
    return f"over {SECONDS}" if spent == math.inf else f"{spent:.3f}"


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def name(workload, size):
    return workload.__name__.replace("_", " ") + f", {size:,}" * (size > 1)


def command(files):
    # As pip does on installing; an editable install may have no bytecode.
    compileall.compile_dir(Path(importlib.util.find_spec("exactbayes").origin).parent, quiet=1)
    heading("Problem", "CPU seconds", "Times `import sympy`", "Peak MB")
    for title, path in files:
        # In turns, because a machine's speed drifts.
        turns = [(whole_run("-c", "import sympy"), whole_run("-m", "exactbayes", "solve", path)) for _ in range(RUNS)]
        (base, _), (spent, memory) = map(min, zip(*turns, strict=True))
        row(title, f"{spent:.2f}", f"{spent / base:.2f}", f"{memory:.0f}")


def written():
    for workload, size in COMMAND:
        path = w.scratch("problem.bayes")
        path.write_text(workload(size))
        yield name(workload, size), path


def peers():
    installed = [peer for peer in PEERS if importlib.util.find_spec(peer.module)]
    heading("Problem", "exactbayes", *(peer.module for peer in installed))
    for workload, size in COMPARED:
        spent, answer = timed(None, workload, size)
        cells = []
        for peer in installed:
            theirs, found = timed(peer, workload, size) if hasattr(peer, workload.__name__) else (None, None)
            agrees = found is None or (found == answer if peer.exact else math.isclose(found, answer, rel_tol=1e-6))
            assert agrees, f"{peer.module} disagrees on {name(workload, size)}"
            cells.append("" if theirs is None else seconds(theirs))
        row(name(workload, size), seconds(spent), *cells)


def growth():
    heading("Problem", "That size", "10 times", "100 times")
    for workload, size in GROWING:
        row(name(workload, size), *(seconds(timed(None, workload, size * 10**step)[0]) for step in range(3)))


if __name__ == "__main__":
    parts = {"command": lambda: command(written()), "peers": peers, "growth": growth}
    if given := [Path(argument) for argument in sys.argv[1:] if argument not in parts]:
        command((path.stem, path) for path in given)
    with tempfile.TemporaryDirectory() as folder:
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        for part in sys.argv[1:] or parts:
            if part in parts:
                parts[part]()
