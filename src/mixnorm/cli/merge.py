"""`mixnorm merge`."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from mixnorm.cli.console import Console
from mixnorm.cli.sketch import check_sketch_destination, save_sketch
from mixnorm.measurements import load_sketch, merge


def run(options: Namespace, console: Console) -> dict[str, Any]:
    check_sketch_destination(options.output, options.inputs)
    names = list(map(str, options.inputs))
    merged = merge([load_sketch(path) for path in options.inputs], names, options.partial)
    return {"inputs": names} | save_sketch(merged, options.output, console)
