"""Settings for a process that runs one job of ours and ends. A library call never applies them."""

import atexit
import gc
import sys


def spare_the_collector() -> None:
    """Search for cycles less often, and not at all at exit.

    Importing pandas, SciPy and Numba makes so many lasting objects that the search would take a
    fifth of a small job's time.
    """
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)


def skip_address_grammar() -> None:
    """Call before `jsonschema` loads, which would spend a second on a parser of web addresses.

    It is optional there, comes only with Jupyter, and no schema of ours has an address.
    """
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
