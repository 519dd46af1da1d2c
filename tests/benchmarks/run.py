"""Print the figures of docs/performance.md. It needs Unix; a peer that is not installed is left out.

python tests/benchmarks/run.py [command] [peers] [growth] [targets] [sweep] [KIND ...] [INTERFACE ...] [FILE.bayes ...]

With no part named, all but the sweep are run. Naming kinds or interfaces runs that part of the sweep.
"""

import argparse
import compileall
import importlib
import importlib.util
import math
import multiprocessing
import os
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import workloads as w
from peers import PEERS
from sweep import INTERFACES, KINDS, heading, row, sweep, targets, whole_run

RUNS = 5
SECONDS = 30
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


def seconds(spent):
    return f"over {SECONDS}" if spent == math.inf else f"{spent:.3f}"


def name(workload, size):
    return workload.__name__.replace("_", " ") + f", {size:,}" * (size > 1)


def command(files):
    heading("Problem", "CPU seconds", "Times `import sympy`", "Peak MB")
    for title, path in files:
        # In turns, because a machine's speed drifts.
        turns = [(whole_run("-c", "import sympy"), whole_run("-m", "exactbayes", "solve", path)) for _ in range(RUNS)]
        base, best = map(min, zip(*turns, strict=True))
        assert not best.fault, best.output
        row(title, f"{best.seconds:.2f}", f"{best.seconds / base.seconds:.2f}", f"{best.megabytes:.0f}")


def written():
    for workload, size in COMMAND:
        path = w.scratch("problem.bayes")
        path.write_text(workload(size))
        yield name(workload, size), path


def peers():
    """The targets: at most 0.5 over the best exact peer, where that needs over 0.05 s, and at most 3 over pyAgrum."""
    installed = [peer for peer in PEERS if importlib.util.find_spec(peer.module)]
    heading("Problem", "exactbayes", *(peer.module for peer in installed), "Over the best exact", "Over pyagrum")
    for workload, size in COMPARED:
        spent, answer = timed(None, workload, size)
        cells, exact, floats = [], [], []
        for peer in installed:
            theirs, found = timed(peer, workload, size) if hasattr(peer, workload.__name__) else (None, None)
            agrees = found is None or (found == answer if peer.exact else math.isclose(found, answer, rel_tol=1e-6))
            assert agrees, f"{peer.module} disagrees on {name(workload, size)}"
            cells.append("" if theirs is None else seconds(theirs))
            if theirs is not None and peer.exact:
                exact.append(theirs)
            elif theirs is not None and peer.module == "pyagrum":
                floats.append(theirs)
        ratios = (f"{spent / min(times):.2f}" if times else "" for times in (exact, floats))
        row(name(workload, size), seconds(spent), *cells, *ratios)


def growth():
    heading("Problem", "That size", "10 times", "100 times")
    for workload, size in GROWING:
        row(name(workload, size), *(seconds(timed(None, workload, size * 10**step)[0]) for step in range(3)))


def main():
    parts = {
        "command": lambda: command(written()),
        "peers": peers,
        "growth": growth,
        "targets": lambda: targets(options.cap),
    }
    known = f"kinds: {' '.join(KINDS)}; interfaces: {' '.join(INTERFACES)}"
    parser = argparse.ArgumentParser(usage=__doc__, epilog=known)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--cap", type=int, default=10, help="CPU seconds for one run of the sweep or the targets")
    options = parser.parse_args()
    files = [Path(name) for name in options.names if name.endswith(".bayes")]
    swept = [name for name in options.names if name in ("sweep", *KINDS, *INTERFACES)]
    if unknown := [name for name in options.names if name not in (*parts, *swept) and not name.endswith(".bayes")]:
        parser.error(f"nothing is called {unknown[0]}; {known}")
    # As pip does on installing; an editable install may have no bytecode.
    compileall.compile_dir(Path(importlib.util.find_spec("exactbayes").origin).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        if files:
            command((path.stem, path) for path in files)
        for part in options.names or parts:
            if part in parts:
                parts[part]()
        if swept:
            sweep(swept, options.cap)


if __name__ == "__main__":
    main()
