"""Work in a child process, because only a process can be stopped in the middle of a long flint call.

The parent never imports sympy. It prints what the child finishes, and keeps the clock.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from exactbayes import limits, progress
from exactbayes.cli.console import Status, complain
from exactbayes.errors import BadData, ExactBayesError, Limit, Place, Unsupported, printable

Item = TypeVar("Item")
_TICK = 0.25  # seconds between looks at the clock
_FRAMES_PER_LEVEL = 50


class Worker:
    """One child for all of a command's jobs, started on demand and replaced if it had to be stopped."""

    def __init__(self) -> None:
        self._child: BaseProcess | None = None
        self._pipe: Connection
        self._warned: set[str] = set()
        self.clocks_asides = False
        """Whether the clock starts again at each end of a `progress.aside`."""
        self.aside = ""
        """The one that was under way when the last job ended, if any."""

    def stream(self, job: Callable[..., Iterable[Item]], *arguments: object) -> Iterator[Item]:
        """The items of `job(*arguments)` as the child finishes them, all within `limits.seconds`.

        `job` is a module-level function. Its arguments and items are pickled, so they should hold no sympy.
        """
        if not self._child:
            self._start()
        self._pipe.send((job, arguments, asdict(limits.current())))
        place: Place | None = None
        start, doing, status = time.monotonic(), "", Status()
        finished, self.aside = False, ""
        try:
            while (spent := time.monotonic() - start) < limits.current().seconds:
                if not self._pipe.poll(_TICK):
                    status.show(place, doing, spent)
                    continue
                match self._receive(place):
                    case "note", Place() as reached:
                        place, doing = reached, ""
                    case "note", progress.Aside() as aside:
                        self.aside = aside
                        if self.clocks_asides:
                            start = time.monotonic()
                    case "note", doing:
                        status.show(place, doing, spent)
                    case "warning", warning if warning not in self._warned:  # a file may be read more than once
                        self._warned.add(warning)
                        status.clear()
                        complain(f"warning: {warning}")
                    case "item", item:
                        status.clear()
                        paused = time.monotonic()
                        yield item
                        start += time.monotonic() - paused  # a slow reader, such as a pager, costs no time
                    case "end", error:
                        finished = True
                        if error:
                            if not isinstance(error, BadData):  # a fault in a sheet is on no line of the problem
                                error.place = error.place or place
                            raise error
                        return
            overrun = limits.exceeded("seconds", "the work")
            overrun.place = place
            raise overrun
        finally:
            status.clear()
            if not finished:
                self.close()

    def call(self, job: Callable[..., Item], *arguments: object) -> Item:
        result: Item
        (result,) = self.stream(_once, job, *arguments)
        return result

    def close(self) -> None:
        if self._child:
            self._child.kill()
            self._child.join()
            self._pipe.close()
            self._child = None

    def _start(self) -> None:
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._pipe, theirs = context.Pipe()
        self._child = child = context.Process(target=_serve, args=(theirs, self._pipe), daemon=True)
        child.start()
        theirs.close()

    def _receive(self, place: Place | None) -> Any:
        try:
            return self._pipe.recv()
        except (EOFError, ConnectionError):
            cause = "the work was stopped from outside, most likely for lack of memory"
            raise Limit(cause, "Make the problem smaller.", place) from None


def _once(job: Callable[..., Item], *arguments: object) -> Iterator[Item]:
    yield job(*arguments)


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its child, and nothing else keeps the clock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _serve(pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.set_int_max_str_digits(0)
    gc.set_threshold(1_000_000, 20)  # importing sympy makes many objects and no garbage

    def note(what: str | Place) -> None:
        if isinstance(what, Place):
            what = replace(what, source=what.source[: what.column + 200])
        pipe.send(("note", what))

    def warn(message: Warning | str, *_: object, **__: object) -> None:
        pipe.send(("warning", printable(str(message))))

    warnings.simplefilter("always", UnicodeWarning)
    warnings.showwarning = warn
    with suppress(EOFError, ConnectionError), progress.heard_by(note):
        while True:
            job, arguments, allowed = pipe.recv()
            with limits.raised(**allowed):
                pipe.send(("end", _work(pipe, job, arguments)))


def _work(pipe: Connection, job: Callable[..., Iterable[object]], arguments: tuple[object, ...]) -> Exception | None:
    """Send each item, and return what stopped the job, if anything did."""
    sys.setrecursionlimit(min(max(_FRAMES_PER_LEVEL * limits.current().nesting, 1000), 10**6))
    try:
        for item in job(*arguments):
            pipe.send(("item", item))
    except ExactBayesError as error:
        return error
    except Exception as fault:  # the last resort: no traceback reaches a user
        if os.environ.get("EXACTBAYES_DEBUG") == "1":
            traceback.print_exc()
        return _refusal(fault)
    return None


def _refusal(fault: Exception) -> ExactBayesError:
    if isinstance(fault, MemoryError):
        return Limit("the work needs more memory than there is", "Make the problem smaller.")
    if isinstance(fault, RecursionError):
        return limits.exceeded("nesting", "the work")
    detail = str(fault).partition("\n")[0][:100]
    return Unsupported(
        f"exactbayes met a fault of its own here ({type(fault).__name__}: {detail})",
        "Please report it. Setting EXACTBAYES_DEBUG=1 shows where it arose.",
    )
