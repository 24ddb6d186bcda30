"""Run a Python program with scipy.sparse accelerated."""

import argparse
import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType

from ._accelerate import accelerate
from ._accelerate.report import Report

_USAGE = "python -m spx [--report] (script.py | -m module | -c command) [argument ...]"


def _parse(arguments: list[str]) -> tuple[bool, str, str, list[str]]:
    """Whether to report; "-m", "-c" or ""; the program; and its own arguments, which are passed on untouched."""
    parser = argparse.ArgumentParser(prog="python -m spx", usage=_USAGE, description=__doc__, allow_abbrev=False)
    parser.add_argument("--report", action="store_true", help="end with a table of the sparse calls, on stderr")
    start = next((k for k, word in enumerate(arguments) if word in ("-m", "-c") or not word.startswith("-")), None)
    report = parser.parse_args(arguments[:start]).report
    rest = [] if start is None else arguments[start:]
    how = rest.pop(0) if rest and rest[0] in ("-m", "-c") else ""
    if not rest:
        parser.error("name a program to run")
    if not how and not os.path.exists(rest[0]):
        parser.error(f"can't open file {rest[0]!r}: there is no such file")
    return report, how, rest[0], rest[1:]


def _run_as_main(source: str | bytes, filename: str, **attributes: object) -> None:
    """Run code in a `__main__` of its own, which outlives it: threads, exit handlers and pickles may still need it."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(attributes, __builtins__=builtins)
    exec(compile(source, filename, "exec", dont_inherit=True), vars(main))


def _set_first_path(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _run(how: str, program: str) -> None:
    """Run a program as the interpreter itself would."""
    if how == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    elif how == "-c":
        _set_first_path("")
        _run_as_main(program, "<string>")
    elif pkgutil.get_importer(program) is not None or program.endswith(".pyc"):  # a folder, a zip file or bytecode
        runpy.run_path(program, run_name="__main__")
    else:
        path = os.path.abspath(program)
        _set_first_path(os.path.dirname(os.path.realpath(path)))
        loader = SourceFileLoader("__main__", path)
        _run_as_main(loader.get_data(path), path, __file__=path, __cached__=None, __loader__=loader)


def main() -> None:
    wants_report, how, program, arguments = _parse(sys.argv[1:])
    sys.argv = [how or program, *arguments]
    report = Report() if wants_report else None
    if accelerate().active and report is not None:
        report.watch_the_rest()
    try:
        _run(how, program)
    finally:
        if report is not None:
            sys.stdout.flush()
            print(f"\n{report}", file=sys.stderr)


if __name__ == "__main__":
    main()
