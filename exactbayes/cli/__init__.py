"""The command line: arguments, files and exit status."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from importlib import import_module

from exactbayes import limits
from exactbayes.cli.console import complain, prepare_streams
from exactbayes.cli.worker import Worker
from exactbayes.errors import BadData, ExactBayesError, printable
from exactbayes.files.text import check_encoding
from exactbayes.version import VERSION

_COMMANDS = {
    "solve": "answer every `find` and judge every `check`",
    "notes": "write worked solutions or a problem sheet, as LaTeX, PDF or Markdown",
    "plot": "draw the prior, likelihood and posterior of each distribution asked for",
    "mark": "mark a class's answers",
}
_FORMATTER = partial(argparse.RawDescriptionHelpFormatter, width=78)  # the same in every terminal
_EXAMPLE = """a problem file:
  x ~ Uniform(0, 1)
  toss[i] ~ Bernoulli(x)
  observe toss = [0]
  find x

exit status: 0; 1 if a check is not correct or rounded; 2 for an error"""


def main(arguments: Sequence[str] | None = None) -> int:
    prepare_streams()
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        options = _parser(arguments).parse_args(arguments)
        with limits.raised(**dict(options.limit)), closing(Worker()) as worker:
            status: int = options.run(options, worker)
        sys.stdout.flush()
    except ExactBayesError as error:
        complain(error)
        return 2
    except KeyboardInterrupt:
        return 130
    except OSError as error:  # files have their own messages, so this is standard output
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes at exit
        if isinstance(error, BrokenPipeError):
            return 141
        complain(BadData(f"cannot write the answers: {error.strerror}"))
        return 2
    return status


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="exactbayes", description="Exact Bayesian inference.", epilog=_EXAMPLE, formatter_class=_FORMATTER
    )
    if arguments[:1] and arguments[0].lower().endswith(".bayes"):
        parser.error(f"say what to do with the file, as in: exactbayes solve {printable(arguments[0])}")
    parser.add_argument("--version", action="version", version=f"exactbayes {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, purpose in _COMMANDS.items():
        sentence = f"{purpose[0].upper()}{purpose[1:]}."
        command = commands.add_parser(name, help=purpose, description=sentence, formatter_class=_FORMATTER)
        if name in arguments[:1]:
            module = import_module(f"exactbayes.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            purpose = "of files that are neither UTF-8 nor UTF-16, such as cp1250; by default, Windows-1252"
            command.add_argument("--encoding", type=_encoding, metavar="NAME", help=purpose)
            defaults = ", ".join(f"{key}={value}" for key, value in asdict(limits.Limits()).items())
            purpose = f"change a limit: {defaults}"
            command.add_argument("--limit", type=_limit, action="append", default=[], metavar="NAME=N", help=purpose)
    return parser


def _encoding(name: str) -> str:
    try:
        check_encoding(name)
    except BadData as error:
        raise argparse.ArgumentTypeError(f"{error.cause}. {error.advice}") from None
    return name


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    names = asdict(limits.Limits())
    if name not in names:
        raise argparse.ArgumentTypeError(f"no limit is called {name!r}; choose from {', '.join(names)}")
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"give a whole number above 0, as in {name}={names[name] * 10}")
    return name, int(value)
