"""Per-column loops, written once and run either by Python or by Numba.

Loading Numba takes about half a second, and compiling takes seconds the first time ever, so small
problems run the same source interpreted:

    @kernel
    def solve_block(A, y, out): ...          # may call other kernels and the primitives

    choose(solve_block, columns=d2)(A, y, out)

Both ways agree up to rounding.
"""

import hashlib
import threading
import types
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

SMALL_COLUMNS = 64
"""Problems with more columns than this are always compiled."""

INTERPRETED_BUDGET = 30_000
"""Columns interpreted (a few seconds' worth) after which compiling has paid for itself."""

# Reassociation lets sums vectorise; NaN and infinity keep their meaning.
_OPTIONS: Any = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}

_sources: dict[Any, Any] = {}  # what kernels call -> the source that Numba compiles for it
_registered: set[Any] = set()
_compiled: dict[Any, Any] = {}
_lock = threading.Lock()
_interpreted_columns = 0
_compiler_timer: Any = None


def kernel(function: Function) -> Function:
    """Mark `function` as compilable. It stays a plain Python function."""
    _sources[function] = function
    return function


def primitive(loops: Callable[..., Any]) -> Callable[[Function], Function]:
    """Mark a NumPy one-liner whose place `loops`, with the same signature, takes when compiled."""

    def mark(function: Function) -> Function:
        _sources[function] = loops
        return function

    return mark


def prefer_compiled() -> None:
    """Compile from now on, whatever the size: for programs that solve many small problems."""
    global _interpreted_columns
    _interpreted_columns = INTERPRETED_BUDGET


def prefers_compiled() -> bool:
    """Whether Numba is loaded or due, so that even small work may as well be compiled."""
    return _interpreted_columns >= INTERPRETED_BUDGET


def choose(function: Function, columns: float) -> Function:
    """The kernel as it should run for a problem with this many columns' worth of work."""
    global _interpreted_columns
    if columns <= SMALL_COLUMNS and _interpreted_columns < INTERPRETED_BUDGET:
        _interpreted_columns += int(columns)
        return function
    prefer_compiled()
    with _lock:
        if function not in _compiled:
            _compiled[function] = _compile(function)
        return _compiled[function]  # type: ignore[no-any-return]


def compile_seconds() -> float:
    """How long this process has waited for Numba's compiler."""
    return float(_compiler_timer.duration) if _compiler_timer and _compiler_timer.done else 0.0


def _compile(function: Any) -> Any:
    global _compiler_timer
    import numba
    from numba.core import event
    from numba.extending import overload

    if _compiler_timer is None:
        _compiler_timer = event.TimingListener()
        event.register("numba:compiler_lock", _compiler_timer)
    reached = _reachable(function, set())
    for callee in reached - _registered:
        overload(callee, jit_options=_OPTIONS, strict=False)(_constant(_sources[callee]))
        _registered.add(callee)
    source = _sources[function]
    # Numba's cache notices edits to the entry's own file only, so name it after all it calls.
    files = sorted({_sources[callee].__code__.co_filename for callee in reached})
    digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()
    entry = types.FunctionType(source.__code__, source.__globals__, argdefs=source.__defaults__)
    entry.__qualname__ = f"{source.__qualname__}_{digest[:10]}"
    compiled = numba.njit(entry, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return compiled


def _constant(source: Any) -> Callable[..., Any]:
    return lambda *args, **kwargs: source


def _reachable(function: Any, seen: set[Any]) -> set[Any]:
    seen.add(function)
    source = _sources[function]
    for name in source.__code__.co_names:
        callee = source.__globals__.get(name)
        if isinstance(callee, types.FunctionType) and callee in _sources and callee not in seen:
            _reachable(callee, seen)
    return seen
