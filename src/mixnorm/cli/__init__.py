"""The `mixnorm` command. Only the standard library loads until a command runs."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from importlib import import_module

from mixnorm.cli.console import Console
from mixnorm.cli.parser import build_parser
from mixnorm.core.process import spare_the_collector


class Exit(IntEnum):
    DONE = 0
    REFUSED = 1  # an input is missing, damaged, ambiguous or too large
    USAGE = 2
    SYSTEM = 3  # disk, memory, permissions, scheduler, or a package that is not installed
    INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:  # the process is ours
        spare_the_collector()
    options = build_parser().parse_args(arguments)
    console = Console(as_json=options.json, quiet=options.quiet)
    try:
        with _termination_as_interrupt():
            console.finish(import_module(f"{__name__}.{options.command}").run(options, console))
    except KeyboardInterrupt:
        return console.fail("interrupted", Exit.INTERRUPTED)
    except MemoryError as error:
        return console.fail(f"out of memory. {error}", Exit.SYSTEM)
    except FileNotFoundError as error:
        return console.fail(_described(error), Exit.REFUSED)
    except OSError as error:
        return console.fail(_described(error), Exit.SYSTEM)
    except ValueError as error:
        return console.fail(str(error), Exit.REFUSED)
    return Exit.DONE


def _described(error: OSError) -> str:
    if error.filename:
        return f"{error.filename}: {error.strerror}"
    return error.strerror or str(error)


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """A batch system ends a job with SIGTERM; as an exception it clears partial files away."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
